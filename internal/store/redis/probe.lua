-- Shows that Redis takes writes, and decides whether a restart or a failover has lost pushes.
-- witness.go has the reasoning.
--
-- <prefix>witnesses  a hash of when each node last probed
-- <prefix>awaited    a hash of the nodes that have yet to probe since a restart
--
-- Arguments: the node's id, the life and the serial that Redis last confirmed to it, a new tag, how
--   long to wait for a node (ms)
-- Returns "format serial awaiting lost run_id used_memory maxmemory maxmemory_policy", then the life

local node, knownLife, knownSerial, tag, wait = arg(), arg(), tonumber(arg()), arg(), tonumber(arg())
local witnesses, awaited = prefix .. 'witnesses', prefix .. 'awaited'
local text = info('server', 'replication', 'memory')
local run = infoField(text, 'run_id')
local life = epoch .. ' ' .. run .. ' ' .. infoField(text, 'master_replid')

-- The time of the last probe is not in the field 'probed', which nodes of format 1 write.
local lastLife, lastRun, serial, firstSerial, witnessed, lost, lostLife, deadline =
  unpack(redis.call('HMGET', meta, 'life', 'run', 'serial', 'first_serial', 'witnessed', 'lost', 'lost_life', 'deadline'))
serial, firstSerial, witnessed = tonumber(serial or 0), tonumber(firstSerial or 0), tonumber(witnessed or now)

local declared = false
local function declareLoss()
  -- Later than every head, even if this server's clock is behind the last one's.
  local at = math.max(now, witnessed + 2000, tonumber(lost or 0) + 1)
  serial = math.max(serial, knownSerial)
  redis.call('HSET', meta, 'lost', digits(at), 'origin', tag, 'lost_life', life, 'serial', digits(serial))
  redis.call('DEL', awaited)
  declared, lostLife = true, life
end

-- A node that was silent while the others probed on had nothing confirmed near the end.
local present, seen = {}, redis.call('HGETALL', witnesses)
for i = 1, #seen, 2 do
  if tonumber(seen[i + 1]) >= witnessed - wait then present[#present + 1] = seen[i] else redis.call('HDEL', witnesses, seen[i]) end
end

if life ~= lastLife then
  firstSerial, deadline = serial, now + wait
  redis.call('HSET', meta, 'life', life, 'run', run, 'first_serial', digits(serial), 'deadline', digits(deadline))
  -- A first life has no earlier one to have lost anything of. A later one may have the name of an
  -- earlier one, if the slot has moved back.
  lostLife = lastLife and '' or life
  redis.call('HSET', meta, 'lost_life', lostLife)
  if lastLife and run ~= lastRun and run ~= '0' and lastRun ~= '0' then
    for _, id in ipairs(present) do redis.call('HSET', awaited, id, 1) end
    if #present == 0 then declareLoss() end
  end
end

if knownLife == life then
  if knownSerial > serial then declareLoss() end
elseif knownLife ~= '' and lostLife ~= life then
  if string.match(knownLife, '^%d+') ~= epoch or knownSerial > firstSerial then declareLoss() end
end

redis.call('HDEL', awaited, node)
local awaiting = redis.call('EXISTS', awaited)
if awaiting == 1 and now > tonumber(deadline) then
  declareLoss()
  awaiting = 0
end
redis.call('HSET', meta, 'witnessed', digits(now), 'awaiting', awaiting)
redis.call('HSET', witnesses, node, digits(now))
redis.call('XTRIM', prefix .. 'appends', 'MINID', digits(now - 20000))

return {
  string.format('%s %d %d %d %s %s %s %s', format, serial, awaiting, declared and 1 or 0, run,
    infoField(text, 'used_memory'), infoField(text, 'maxmemory'), infoField(text, 'maxmemory_policy')),
  life,
}
