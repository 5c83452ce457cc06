-- Reads the fleet's emergency overrides, and replaces them if nobody else has since the caller read them.
-- ARGV[1] is the revision that the caller has. ARGV[2] and ARGV[3], if given, are a new one and its content.
-- The answer is the time in milliseconds, the revision, and the content unless the caller has it.

local time = redis.call('TIME')
local revision = redis.call('HMGET', KEYS[1], 'revision')[1] or ''
if ARGV[2] and revision == ARGV[1] then
  redis.call('HSET', KEYS[1], 'revision', ARGV[2], 'content', ARGV[3])
  revision = ARGV[2]
end
local content = revision ~= ARGV[1] and redis.call('HMGET', KEYS[1], 'content')[1] or ''
return { time[1] * 1000 + math.floor(time[2] / 1000), revision, content }
