-- GCRA with partial grants, for each further key. A bucket is kept as its level and the time of
-- that level, rather than as an arrival time, so that it means the same after a change of rate.
--
-- A bucket also holds the time until which its key is kept, which never moves back. A worker that was told
-- of a later time than it now finds knows that the store has lost data, and cuts the bucket to its mirror.

-- Past this, Redis would refuse the expiry.
local LONGEST_MILLIS = 1e15
-- A cell that is due must not be missed for the last digit of a sum.
local ROUNDING = 1e-9
-- Redis expires keys by whole milliseconds, and by a time that it has cached.
local EXPIRY_SLACK_MICROS = 1e4

for index = 2, #KEYS do
  local key = KEYS[index]
  local burst, per_second, amount = next_number(), next_number(), next_number()
  local mirror, is_mirror_binding, workers = next_number(), next_number() == 1, next_number()
  local last_kept_until, lost_at = next_number(), next_number()

  local level, stored = mirror, redis.call('GET', key)
  local state = read_pair(stored)
  local extension, kept_until = string.match(stored or '', '^%S+ %S+ (%S+) ?(%S*)')
  check_extension(extension, 'a throttle')
  kept_until = tonumber(kept_until) or 0
  -- The first release writes no such time, so what it wrote last tells nothing.
  local is_lost = now + EXPIRY_SLACK_MICROS < last_kept_until and kept_until < last_kept_until
    and (extension or not stored)
  if stored then
    local refill = math.max(0, now - state[2]) * per_second / 1e6
    level = math.min(state[1] + refill, (is_mirror_binding or is_lost) and mirror or burst)
  end

  -- A bucket that is lost again and again hides what others take, so it is charged as in an outage.
  local is_lost_again = is_lost and now - lost_at < math.max(PRESENCE_MICROS, burst / per_second * 1e6)
  local price = is_lost_again and amount > 0 and math.max(1, math.min(workers, burst)) or 1
  local taken = math.min(amount, math.floor(level / price + ROUNDING))
  level = math.min(level - taken * price, burst)

  -- A stored level of this burst or more was left by a higher one, which must not find its bucket full.
  if level < burst or state[1] < burst then
    local full_in = math.min(math.ceil((burst - level) / per_second * 1000), LONGEST_MILLIS)
    kept_until = math.max(kept_until, last_kept_until, now + full_in * 1000)
    if kept_until > now then
      local value = write_pair({ level, now }) .. ' ' .. write_pair({ EXTENSION, kept_until })
      redis.call('SET', key, value, 'PX', whole(math.ceil((kept_until - now) / 1000)))
    else
      redis.call('DEL', key)
    end
  end
  for _, number in ipairs({ math.max(0, taken), level, kept_until, is_lost and now or lost_at, is_lost and 1 or 0 }) do
    say(number)
  end
end

return answer
