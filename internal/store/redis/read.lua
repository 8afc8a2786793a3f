-- Reads a page of one history.
--
-- Arguments: target, the number to read after, most entries, most bytes
-- Returns the head, then the entries

local head = loadHead(nextTarget())
local after, limit, room = tonumber(arg()), tonumber(arg()), tonumber(arg())
local page = { describe(head) }
if head.seq <= after then return page end

trim(head)
local length = redis.call('LLEN', head.log)
local index = math.max(length - (head.seq - after), 0)
local stop = math.min(length, index + limit)
-- A few at a time, so that large entries are not fetched only to be left out.
while index < stop do
  for _, entry in ipairs(redis.call('LRANGE', head.log, index, math.min(index + 16, stop) - 1)) do
    page[#page + 1] = entry
    room = room - #entry
    if room <= 0 then return page end
  end
  index = index + 16
end
return page
