-- Lists the heads that have moved, from <prefix>appends. That stream has an entry for each recent
-- append, whose one field is "the last tag before it, its own last tag" and whose value is a line
-- "seq tag target" for each head. A gap in the tags shows that something is missing from it.
--
-- Arguments: where the caller has come to (the origins' tag, the count of pushes, the last tag and the
--   stream id), then the most pushes to list
-- Returns those four for the next call, then "complete", "more" or "missed", then the lines of each append

local appends = prefix .. 'appends'
local seenOriginTag, seenPushes, tag, id, limit = arg(), tonumber(arg()), arg(), arg(), tonumber(arg())
local page, room = { '', 'complete' }, 1024 * 1024

local function missed()
  local latest = redis.call('XREVRANGE', appends, '+', '-', 'COUNT', 1)[1]
  return { table.concat({ originTag, digits(pushes), appended, latest and latest[1] or '0-0' }, ' '), 'missed' }
end

if seenOriginTag ~= originTag or pushes - seenPushes > limit then return missed() end
while tag ~= appended and room > 0 do
  local entries = redis.call('XRANGE', appends, '(' .. id, '+', 'COUNT', 64)
  if #entries == 0 then return missed() end
  for _, entry in ipairs(entries) do
    local before, after = string.match(entry[2][1], '^(%d+) (%d+)$')
    if before ~= tag then return missed() end
    page[#page + 1], id, tag, room = entry[2][2], entry[1], after, room - #entry[2][2] - 100
  end
end
if tag ~= appended then page[2] = 'more' end
page[1] = table.concat({ originTag, digits(pushes), tag, id }, ' ')
return page
