-- Reads heads, and perhaps renews them.
--
-- Arguments: "look", "renew" or "create", then the targets
-- Returns for each "seq tag epoch now horizon lostAt"

local touch = arg()
local heads = {}
while more() do
  local head = loadHead(nextTarget())
  if head.stored and touch ~= 'look' then
    redis.call('PEXPIRE', head.key, head.kept.headTTL)
  elseif touch == 'create' then
    saveHead(head)
  end
  heads[#heads + 1] = describe(head)
end
return heads
