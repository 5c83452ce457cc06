-- The start of both scripts: reads the store's clock, and counts the workers heard from lately.
-- KEYS[1] is the set of workers. ARGV[1] is this worker, and ARGV[2] is 1 if it is leaving.

local PRESENCE_MICROS = 5e6

local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]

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

local arguments_read = 2
local function next_number()
  arguments_read = arguments_read + 1
  return tonumber(ARGV[arguments_read])
end

redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', whole(now - PRESENCE_MICROS))
if ARGV[2] == '1' then
  redis.call('ZREM', KEYS[1], ARGV[1])
else
  redis.call('ZADD', KEYS[1], whole(now), ARGV[1])
  redis.call('PEXPIRE', KEYS[1], whole(PRESENCE_MICROS / 1000))
end

local answer = { redis.call('ZCARD', KEYS[1]) }
local function say(number)
  answer[#answer + 1] = string.format('%.17g', number)
end

