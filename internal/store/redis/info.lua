-- Follows the prelude in the scripts that ask Redis about itself.
--
-- Arguments: 1 if the user may run INFO

local infoAllowed = arg() == '1'

-- info returns sections of INFO, or nothing if it may not.
local function info(...)
  local text = infoAllowed and redis.pcall('INFO', ...)
  return type(text) == 'string' and text or ''
end

local function infoField(text, name)
  local _, start = string.find(text, '\n' .. name .. ':', 1, true)
  return start and string.match(text, '^[^\r]*', start + 1) or '0'
end

