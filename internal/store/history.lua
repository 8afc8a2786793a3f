-- Follows the prelude in the scripts of a history.
--
-- <namespace>:head:<target>  "seq tag bytes born": the last entry, the bytes ever added, when the key was made
-- <namespace>:log:<target>   a list of "seq tag prev added offset body", oldest first
--
-- Arguments: entries kept, bytes kept, TTL of entries, TTL of heads (ms)

local keptEntries, keptBytes = tonumber(arg()), tonumber(arg())
local entryTTL, headTTL = arg(), arg()

local function loadHead(target)
  local key = prefix .. 'head:' .. target
  local seq, tag, bytes, born = string.match(redis.call('GET', key) or '', '^(%d+) (%d+) (%d+) (%d+)$')
  -- In one piece, since a table that grows is rebuilt again and again.
  return {
    key = key, log = prefix .. 'log:' .. target, stored = seq ~= nil,
    seq = tonumber(seq or 0), tag = tag or epoch, bytes = tonumber(bytes or 0), born = tonumber(born or now),
  }
end

local function saveHead(head)
  redis.call('SET', head.key, string.format('%d %s %d %d', head.seq, head.tag, head.bytes, head.born), 'PX', headTTL)
end

local function describe(head)
  return string.format('%d %s %s %d %d', head.seq, head.tag, epoch, now, head.born - headTTL)
end

-- trim drops the entries that are too old or too many bytes back.
local function trim(head)
  while true do
    local added, offset = string.match(redis.call('LINDEX', head.log, 0) or '', '^%d+ %d+ %d+ (%d+) (%d+) ')
    if not added or (added + entryTTL > now and head.bytes - offset <= keptBytes) then return end
    redis.call('LPOP', head.log)
  end
end

