-- The start of every script: the store's clock, how values are spelled, and the answer.

-- The version of what the first release does not know: other periods, warnings, and a bucket's expiry.
local EXTENSION = 1

local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]

local function check_extension(found, what)
  if found and tonumber(found) > EXTENSION then
    error((what or 'a quota') .. ' is stored by a newer logweir (extension ' .. found ..
      '; this one reads ' .. EXTENSION .. '); upgrade this worker', 0)
  end
end

local function whole(number)
  return string.format('%.0f', number)
end

local function read_pair(text)
  local first, second = string.match(text or '0 0', '(%S+) (%S+)')
  return { tonumber(first), tonumber(second) }
end

local function write_pair(pair)
  return string.format('%.17g %.17g', pair[1], pair[2])
end

local answer = {}
local function say(number)
  answer[#answer + 1] = string.format('%.17g', number)
end

