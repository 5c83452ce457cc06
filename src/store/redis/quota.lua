-- Records a holder's share of one partition's period, for each further key. A share is a total for the
-- period, so a claim that is repeated does no harm. Amounts are pairs of events and bytes.
--
-- The hash has each holder's share, their `total`, the unit and limit that `closed` the period, and
-- `lost`: the part of the total that is known only from what workers remember of a store that lost it.

local function next_pair()
  return { next_number(), next_number() }
end

-- A lease that is given back lowers only the unit that is enforced. Usage in the other never falls.
local function has_fallen(pair, earlier)
  return pair[1] < earlier[1] and pair[2] < earlier[2]
end

local function is_zero(pair)
  return pair[1] == 0 and pair[2] == 0
end

local holder = ARGV[1] .. ':' .. whole(next_number())
local kept_seconds, is_extension = whole(next_number()), next_number() == 1
-- If so, each key is followed by that of the day whose usage it starts with.
local inherits = next_number() == 1

for index = 2, #KEYS, inherits and 2 or 1 do
  local key = KEYS[index]
  local unit, limit, spent = next_number(), next_number(), next_pair()
  local ahead, is_closing = next_number(), next_number() == 1
  local last_own, last_others = next_pair(), next_pair()

  local row = redis.call('HMGET', key, holder, 'total', 'lost', 'closed', 'extension')
  check_extension(row[5])
  local is_missing = (not row[1] and not is_zero(last_own)) or (not row[2] and not is_zero(last_others))
  if inherits and not row[2] then
    row[2] = redis.call('HMGET', KEYS[index + 1], 'total')[1]
  end
  local own, total, lost, closed = read_pair(row[1]), read_pair(row[2]), read_pair(row[3]), read_pair(row[4])
  local others = { total[1] - own[1], total[2] - own[2] }
  local has_lost_data = is_missing or has_fallen(own, last_own) or has_fallen(others, last_others)

  if has_lost_data or own[1] < last_own[1] or own[2] < last_own[2] then
    for each = 1, 2 do
      -- Those who reported earlier have already counted this holder's share among the lost.
      local reclaimed = math.min(lost[each], math.max(0, last_own[each] - own[each]))
      local change = math.max(-reclaimed, last_others[each] - others[each])
      lost[each], others[each] = lost[each] + change, others[each] + change
    end
  end

  if is_closing then
    closed = { unit, limit }
  end
  own = spent
  if closed[1] ~= unit or closed[2] < limit then
    own[unit] = own[unit] + math.max(0, math.min(ahead, limit - others[unit] - own[unit]))
  end
  total = { own[1] + others[1], own[2] + others[2] }

  redis.call('HSET', key, holder, write_pair(own), 'total', write_pair(total), 'lost', write_pair(lost),
    'closed', write_pair(closed))
  if is_extension and not row[5] then
    redis.call('HSET', key, 'extension', EXTENSION)
  end
  redis.call('EXPIRE', key, kept_seconds)
  for _, number in ipairs({ own[1], own[2], others[1], others[2], closed[1], closed[2], has_lost_data and 1 or 0 }) do
    say(number)
  end
end

return answer
