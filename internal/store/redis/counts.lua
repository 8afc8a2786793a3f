-- Counts the members of indexes, all at one moment.
--
-- Arguments: the names of the indexes
-- Returns the counts

local counts = {}
while more() do
  counts[#counts + 1] = digits(redis.call('ZCARD', prefix .. 'index:' .. arg()))
end
return counts
