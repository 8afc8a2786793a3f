-- Adds entries to users' timelines, and keeps them within their limits. A timeline is the list
-- <prefix>timeline:<user> of "<microseconds> <text>". The sorted set <prefix>timelines has
-- the users by their latest entry. The hash <prefix>timeline-bytes has what each takes, and
-- under the empty name what all do. Every key expires, so nothing has to be swept.
--
-- Arguments: milliseconds to keep an entry, bytes for all, bytes for one user, the overhead of a
--   timeline and of an entry, then for each entry: user, entry

local ttl, allBytes, userBytes = tonumber(arg()), tonumber(arg()), tonumber(arg())
local overhead, entryOverhead = tonumber(arg()), tonumber(arg())
local users, sizes = prefix .. 'timelines', prefix .. 'timeline-bytes'
local maxRemovals = 1000 -- so that a call stays short when the limit has just dropped

local function sizeOf(user) return tonumber(redis.call('HGET', sizes, user)) end
local function isExpired(entry) return (tonumber(string.match(entry, '^%d+')) or 0) / 1000 < now - ttl end
local total = sizeOf('') or 0

local function add(user, entry)
  local key, before = prefix .. 'timeline:' .. user, sizeOf(user)
  local length = redis.pcall('RPUSH', key, entry)
  if type(length) == 'table' then -- a damaged key must not stop the others
    redis.call('DEL', key)
    length = redis.call('RPUSH', key, entry)
  end
  local size = (length > 1 and before or overhead + 3 * #user) + entryOverhead + #entry
  while length > 1 and (size > userBytes or isExpired(redis.call('LINDEX', key, 0))) do
    size, length = size - entryOverhead - #redis.call('LPOP', key), length - 1
  end
  redis.call('PEXPIRE', key, ttl)
  redis.call('ZADD', users, now, user)
  redis.call('HSET', sizes, user, digits(size))
  total = total + size - (before or 0)
end

local function remove(user)
  total = total - (sizeOf(user) or 0)
  redis.call('DEL', prefix .. 'timeline:' .. user)
  redis.call('ZREM', users, user)
  redis.call('HDEL', sizes, user)
end

while allBytes > 0 and more() do add(arg(), arg()) end

for _ = 1, maxRemovals do
  local user, latest = unpack(redis.call('ZRANGE', users, 0, 0, 'WITHSCORES'))
  if not user then total = 0 end
  if not user or total <= allBytes and tonumber(latest) >= now - ttl then break end
  remove(user)
end

redis.call('HSET', sizes, '', digits(total))
redis.call('PEXPIRE', sizes, ttl)
redis.call('PEXPIRE', users, ttl)
return {}
