-- Reads a page of one history backwards.
--
-- Arguments: target, the number to read before, most entries, most bytes
-- Returns the head, then "older" if there are more, then the entries, newest first

local head = loadHead(nextTarget())
local before, limit, room = tonumber(arg()), tonumber(arg()), tonumber(arg())
local page = { describe(head), '' }
if head.seq == 0 then return page end

trim(head)
local left = redis.call('LLEN', head.log) - math.max(head.seq + 1 - before, 0)
while left > 0 and limit > 0 and room > 0 do
  local entries = redis.call('LRANGE', head.log, math.max(left - math.min(limit, 16), 0), left - 1)
  for i = #entries, 1, -1 do
    if room <= 0 then break end
    page[#page + 1], left, limit, room = entries[i], left - 1, limit - 1, room - #entries[i]
  end
end
if left > 0 then page[2] = 'older' end
return page
