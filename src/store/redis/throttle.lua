-- GCRA with partial grants, for each further key. A bucket is kept as its level and the time of
-- that level, rather than as an arrival time, so that it means the same after a change of rate.

-- Past this, Redis would refuse the expiry.
local LONGEST_MILLIS = 1e15
-- A cell that is due must not be missed for the last digit of a sum.
local ROUNDING = 1e-9

for index = 2, #KEYS do
  local key = KEYS[index]
  local burst, per_second, amount = next_number(), next_number(), next_number()
  local mirror, is_mirror_binding = next_number(), next_number() == 1

  local level, stored = mirror, redis.call('GET', key)
  local state = read_pair(stored)
  if stored then
    local refill = math.max(0, now - state[2]) * per_second / 1e6
    level = math.min(state[1] + refill, is_mirror_binding and mirror or burst)
  end

  local taken = math.min(amount, math.floor(level + ROUNDING))
  level = math.min(level - taken, burst)
  if level < burst then
    local full_in = math.min(math.ceil((burst - level) / per_second * 1000), LONGEST_MILLIS)
    redis.call('SET', key, write_pair({ level, now }), 'PX', whole(full_in))
  elseif state[1] < burst then
    -- Any other level was stored under a higher burst, which must not find its bucket full when it returns.
    redis.call('DEL', key)
  end
  say(math.max(0, taken))
  say(level)
end

return answer
