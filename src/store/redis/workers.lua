-- The start of every script that writes: counts the workers heard from lately.
-- KEYS[1] is the set of workers. ARGV[1] is this worker, and ARGV[2] is 1 if it is leaving.

local PRESENCE_MICROS = 5e6

local arguments_read = 2
local function next_number()
  arguments_read = arguments_read + 1
  return tonumber(ARGV[arguments_read])
end

-- This comes first because Redis allows it at `maxmemory`, and then lets the script's other writes through.
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', whole(now - PRESENCE_MICROS))
local was_absent = 0
if ARGV[2] == '1' then
  redis.call('ZREM', KEYS[1], ARGV[1])
else
  was_absent = redis.call('ZADD', KEYS[1], whole(now), ARGV[1])
  redis.call('PEXPIRE', KEYS[1], whole(PRESENCE_MICROS / 1000))
end

say(redis.call('ZCARD', KEYS[1]))
say(was_absent)

