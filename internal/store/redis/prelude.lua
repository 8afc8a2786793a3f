-- Starts every script: checks the format, and gives a partition that is empty its epoch.
--
-- KEYS[1]  <prefix>meta, a hash of format, epoch and the latest tags
-- KEYS[2]  <prefix>none, which never exists; partition.go says why
-- ARGV[1]  the newest format that the caller reads
-- ARGV[2]  a format, in case there is none
-- ARGV[3]  an epoch, likewise
--
-- A script takes its own arguments in turn with arg(), and builds its keys from prefix.

local meta = KEYS[1]
local prefix = string.sub(meta, 1, -#'meta' - 1)

local format, epoch = unpack(redis.call('HMGET', meta, 'format', 'epoch'))
if not format then
  format, epoch = ARGV[2], ARGV[3]
  redis.call('HSET', meta, 'format', format, 'epoch', epoch)
elseif (tonumber(format) or math.huge) > tonumber(ARGV[1]) then
  return redis.error_reply('FORMAT ' .. format)
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local taken = 3
local function arg()
  taken = taken + 1
  return ARGV[taken]
end
local function more() return taken < #ARGV end

-- Lua would write large numbers with an exponent.
local function digits(number) return string.format('%d', number) end

-- asString takes the answer to a pcall that reads a string. A key of another type reads as damaged.
local function asString(answer)
  if type(answer) ~= 'table' then return answer or '' end
  if not string.find(answer.err, 'WRONGTYPE') then error(answer) end
  return 'no string'
end

