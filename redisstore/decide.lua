#!lua
-- Applies a batch of groups of checks, each group all or nothing. It mirrors the
-- transitions in package weir's state.go and debt.go; wire.go describes the arguments.
--
-- Redis runs all of this on every call, so tables and functions are few: making
-- them costs a lone decision more than its commands do.
local pack, unpackBytes, call = struct.pack, struct.unpack, redis.call
local SCHEDULE, WINDOW, LOG = 0, 1, 2
local TAKE, PEEK, REFUND, RESET, RENEW, CHARGE, CATCH_UP = 0, 1, 2, 3, 4, 5, 6
local REFUSED, FITTED, CHARGED = 0, 1, 2
local LAST_OF_GROUP, ONLY_PEEKS = 2, 4
local keys, checks, now, receipt = KEYS, ARGV[1], ARGV[2], ARGV[3]
if now == '' then
  local time = call('TIME')
  now = time[1] * 1000000 + time[2]
else
  now = tonumber(now)
end

-- A log is a sorted set of (time, cost) entries scored by time. The member "t"
-- sorts first, with the negated total less one as its score. A debt is an entry
-- in the future, and ends in "d" so that it is not taken for a clock that stepped back.
local function makeLogFunctions(now)
  local log, call = {}, redis.call
  function log.whole(number) return string.format('%.0f', number) end

  function log.newest(key)
    local last = call('ZRANGE', key, '-1', '-1')[1]
    if not last or last == 't' then return 0 end
    return struct.unpack('<d', last), #last > 16
  end

  -- change returns by how much the entry really changed.
  function log.change(key, at, change)
    local score, before = log.whole(at), 0
    local entry = call('ZRANGEBYSCORE', key, score, score)[1]
    if entry then
      before = struct.unpack('<d', entry, 9)
      call('ZREM', key, entry)
    end
    local after = math.max(before + change, 0)
    if after > 0 then call('ZADD', key, score, struct.pack('<dd', at, after) .. (at > now and 'd' or '')) end
    return after - before
  end

  -- load returns the total, the newest entry's time, and whether anything changed.
  function log.load(key, period, readOnly)
    local newest, isDebt = log.newest(key)
    if newest <= math.max(now - period, 0) then
      if not readOnly then call('UNLINK', key) end
      return 0, 0, false
    end
    local steppedBack = newest > now and not isDebt and not readOnly
    if steppedBack then -- the entries move with the clock
      local entries = call('ZRANGE', key, '1', '-1')
      call('ZREMRANGEBYRANK', key, '1', '-1')
      for _, entry in ipairs(entries) do
        local at, cost = struct.unpack('<dd', entry)
        log.change(key, at - (newest - now), cost)
      end
    end
    local spent, expired = -1 - call('ZSCORE', key, 't'), call('ZRANGEBYSCORE', key, '0', log.whole(now - period))
    for _, entry in ipairs(expired) do spent = spent - struct.unpack('<d', entry, 9) end
    if #expired > 0 and not readOnly then call('ZREMRANGEBYRANK', key, '1', #expired) end
    return spent, isDebt and newest or math.min(newest, now), steppedBack or #expired > 0
  end

  -- charge returns the new total, as chargeLog in debt.go does.
  function log.charge(key, spent, cost, size, period, maxDebt)
    local fitting = math.min(cost, math.max(size - spent, 0))
    spent = spent + log.change(key, now, fitting)
    local excess = math.min(cost - fitting, size + maxDebt - spent)
    if excess <= 0 then return spent end
    local owed = spent + excess - size
    local periods = math.ceil(owed / size)
    local inLastPeriod = math.min(excess, owed - (periods - 1) * size)
    log.change(key, now + (periods - 1) * period, excess - inLastPeriod)
    log.change(key, now + periods * period, inLastPeriod)
    return spent + excess
  end

  -- clearedBy returns the time of the entry whose expiry frees excess.
  function log.clearedBy(key, excess, period)
    local oldest = log.whole(math.max(now - period, 0) + 1)
    for _, entry in ipairs(call('ZRANGEBYSCORE', key, oldest, '+inf', 'LIMIT', '0', log.whole(excess))) do
      local at, cost = struct.unpack('<dd', entry)
      excess = excess - cost
      if excess <= 0 then return at end
    end
    return now
  end
  return log
end

local limits, log, owedOf = {}, nil, nil
for i = 5, #ARGV, 2 do
  local shape, sliding, size, period, scale, refill, capacity, at = unpackBytes('<BBddddd', ARGV[i])
  local windowEnd = 0
  if shape == WINDOW then
    owedOf = owedOf or {}
    windowEnd = now - math.fmod(now, period) + period
    while at < #ARGV[i] do -- calendar boundaries
      windowEnd, at = unpackBytes('<d', ARGV[i], at)
      if windowEnd > now then break end
    end
  elseif shape == LOG then
    log = log or makeLogFunctions(now)
  end
  limits[#limits + 1] = { shape, scale, refill, capacity, ARGV[i + 1], size, period, windowEnd, sliding == 1 }
end
local SHAPE, SCALE, REFILL, CAPACITY, EXPIRY, SIZE, PERIOD, END, SLIDING = 1, 2, 3, 4, 5, 6, 7, 8, 9

-- Each key is read once and written once. Once it has a limit, its stored text in
-- spentOf has become a number. otherOf is a window's earlier count, or the time of
-- a log's newest entry. owedOf is a window's debt. A bucket in debt is stored with a
-- fifth number, its capacity, and a window in debt with a fourth, the debt.
local spentOf = call('MGET', unpack(keys, 1, #keys < 4000 and #keys or 4000))
if receipt ~= '' then
  local last = spentOf[#keys]
  if last == nil then last = call('GET', keys[#keys]) end
  if last and last:sub(-1) == '!' then return redis.error_reply('ERR the caller has given this call up') end
end
local limitOf, otherOf, changed = {}, {}, {}
local replies, replyCount = { now, 0, 0 }, 1
local pending, depth, admitted = {}, 0, true
local at, length = 1, #checks
while at < length do
  local op, flags, slot, limitIndex, cost, stamp
  op, flags, slot, limitIndex, cost, stamp, at = unpackBytes('<BBI4I4dd', checks, at)
  local known, spent = limitOf[slot], spentOf[slot]
  local limit = known or limits[limitIndex]
  local shape = limit[SHAPE]

  if not known then
    local state = spent
    if state == nil and shape ~= LOG then state = call('GET', keys[slot]) end
    limitOf[slot], spent = limit, 0
    if shape == SCHEDULE then
      if state then
        local since, debt, scale, refill = unpackBytes('<dddd', state)
        if since > now then changed[slot] = true else debt = debt - (now - since) * refill end
        local owed = 0
        if #state > 32 then
          owed = math.max(debt - unpackBytes('<d', state, 33), 0)
          debt = debt - owed
          if scale ~= limit[SCALE] then owed = math.min(math.ceil(owed / scale * limit[SCALE]), 2 ^ 51) end
        end
        local overflow = 0 -- as overflowTime in package weir's family.go
        if scale ~= limit[SCALE] or refill ~= limit[REFILL] or debt > limit[CAPACITY] then
          if op <= PEEK and owed == 0 and debt / refill <= limit[CAPACITY] / limit[REFILL] * 1.01 then
            overflow = math.max(math.ceil((debt - limit[SIZE] * scale) / refill), 0)
          end
          debt, changed[slot] = math.ceil(debt / scale * limit[SCALE]), true
        end
        if debt > limit[CAPACITY] then spent = limit[CAPACITY] elseif debt > 0 then spent = debt end
        spent = spent + owed
        if overflow > 0 then spent, changed[slot] = spent + overflow * limit[REFILL], false end
      end
    elseif shape == WINDOW then
      otherOf[slot], owedOf[slot] = 0, 0
      if state then
        local windowEnd, count, earlier = unpackBytes('<ddd', state)
        if now < windowEnd then
          spent, otherOf[slot], changed[slot] = count, earlier, windowEnd ~= limit[END]
        elseif limit[SLIDING] and windowEnd >= limit[END] - limit[PERIOD] then
          otherOf[slot] = count
        end
        if #state > 24 then -- as payBefore in debt.go
          local owed, size, period = unpackBytes('<d', state, 25), limit[SIZE], limit[PERIOD]
          local between = math.floor((limit[END] - windowEnd + period / 2) / period) - 1
          if between >= 1 and size > 0 then
            local owedInLast = math.max(owed - (between - 1) * size, 0)
            if limit[SLIDING] then otherOf[slot] = math.min(owedInLast, size) end
            owed = math.max(owedInLast - size, 0)
          end
          local paid = math.min(owed, math.max(size - spent, 0))
          spent, owedOf[slot], changed[slot] = spent + paid, owed - paid, true
        end
      end
    else
      spent, otherOf[slot], changed[slot] = log.load(keys[slot], limit[PERIOD], flags >= ONLY_PEEKS)
    end
    if flags >= ONLY_PEEKS then changed[slot] = false end
  end

  if op <= PEEK then -- the usual check changes nothing before it is judged
  elseif op == RESET then
    call('UNLINK', keys[slot])
    spent, otherOf[slot], changed[slot] = 0, 0, true
    if shape == WINDOW then owedOf[slot] = 0 end
  elseif op == CHARGE then
    local maxDebt = stamp
    changed[slot] = true
    if shape == SCHEDULE then
      spent = math.min(spent + cost * limit[SCALE], math.max(limit[CAPACITY] + maxDebt * limit[SCALE], spent))
    elseif shape == LOG then
      spent = log.charge(keys[slot], spent, cost, limit[SIZE], limit[PERIOD], maxDebt)
      otherOf[slot] = log.newest(keys[slot])
    else
      local paid = math.min(cost, math.max(limit[SIZE] - spent, 0))
      spent, owedOf[slot] = spent + paid, math.min(owedOf[slot] + cost - paid, maxDebt)
    end
  elseif op == CATCH_UP then -- what a node admitted by itself counts even if it does not fit, but makes no debt
    changed[slot] = true
    if shape == SCHEDULE then
      spent = math.min(spent + cost * limit[SCALE], math.max(limit[CAPACITY], spent))
    elseif shape == LOG then
      spent, otherOf[slot] = spent + log.change(keys[slot], now, cost), math.max(otherOf[slot], now)
    elseif stamp >= limit[END] then
      spent = spent + cost
    end
  else -- REFUND or RENEW
    changed[slot] = true
    if shape == SCHEDULE then
      spent = spent - math.min(cost * limit[SCALE], math.max(stamp - now, 0) * limit[REFILL], spent)
    elseif shape == LOG then
      local time = math.min(stamp - limit[PERIOD], otherOf[slot])
      if time > 0 then spent = spent + log.change(keys[slot], time, -cost) end
      otherOf[slot] = log.newest(keys[slot])
    elseif stamp >= limit[END] then
      spent = spent - math.min(cost, spent)
      local paid = math.min(owedOf[slot], math.max(limit[SIZE] - spent, 0))
      spent, owedOf[slot] = spent + paid, owedOf[slot] - paid
    elseif stamp == limit[END] - limit[PERIOD] then
      otherOf[slot] = otherOf[slot] - math.min(cost, otherOf[slot])
    end
  end
  spentOf[slot] = spent

  -- outcome is what will happen if the whole group is admitted.
  local outcome = FITTED
  if op <= PEEK or op == RENEW then
    if limit[SLIDING] then spent = spent + math.ceil(otherOf[slot] * (limit[END] - now) / limit[PERIOD]) end
    if cost > limit[SIZE] or spent + cost * limit[SCALE] > limit[CAPACITY] then
      outcome, admitted = REFUSED, admitted and flags % 2 == 1
    elseif op == TAKE or op == RENEW then
      outcome = CHARGED
    end
  end

  if flags % ONLY_PEEKS < LAST_OF_GROUP then
    pending[depth + 1], pending[depth + 2], pending[depth + 3], depth = slot, cost, outcome, depth + 3
  else
    while true do -- settle the group, from its last check to its first
      spent = spentOf[slot]
      if outcome == CHARGED and admitted then
        spent = spent + cost * limit[SCALE]
        spentOf[slot], changed[slot] = spent, true
        if shape == LOG then
          log.change(keys[slot], now, cost)
          otherOf[slot] = math.max(otherOf[slot], now)
        end
      elseif outcome == CHARGED then
        outcome = FITTED
      end
      replies[replyCount + 1], replies[replyCount + 2], replyCount = outcome, spent, replyCount + 2
      if shape == WINDOW then
        replies[replyCount + 1], replies[replyCount + 2], replyCount = limit[END], otherOf[slot], replyCount + 3
        replies[replyCount] = owedOf[slot]
      elseif shape == LOG then
        local excess, freeAt = spent + cost - limit[SIZE], 0
        if excess > 0 and cost <= limit[SIZE] then
          freeAt = log.clearedBy(keys[slot], excess, limit[PERIOD]) + limit[PERIOD]
        end
        replies[replyCount + 1], replies[replyCount + 2], replyCount = otherOf[slot] + limit[PERIOD], freeAt, replyCount + 2
      end
      if depth == 0 then break end
      slot, cost, outcome, depth = pending[depth - 2], pending[depth - 1], pending[depth], depth - 3
      limit = limitOf[slot]
      shape = limit[SHAPE]
    end
    admitted = true
  end
end

-- A number that is given to a command is first printed as a double, which is slow. So a
-- bucket's life is printed as whole seconds, and only when it differs from the last one's.
local lastLimit, lastSeconds, life
for slot = 1, #keys do
  if changed[slot] then
    local key, limit, spent = keys[slot], limitOf[slot], spentOf[slot]
    if limit[SHAPE] == SCHEDULE and spent > 0 then
      local seconds = spent / limit[REFILL] / 1000000
      seconds = seconds - seconds % 1
      if seconds ~= lastSeconds or limit ~= lastLimit then
        local margin = (limit[EXPIRY] - limit[CAPACITY] / limit[REFILL] / 1000) / 1000
        lastLimit, lastSeconds, life = limit, seconds, string.format('%d', math.min(seconds + margin + 1.5, 2 ^ 31 - 1))
      end
      local state = pack('<dddd', now, spent, limit[SCALE], limit[REFILL])
      if spent > limit[CAPACITY] then state = state .. pack('<d', limit[CAPACITY]) end
      call('SET', key, state, 'EX', life)
    elseif limit[SHAPE] == WINDOW and owedOf[slot] > 0 then
      local windows = math.ceil(owedOf[slot] / math.max(limit[SIZE], 1))
      local expiry = math.min(limit[EXPIRY] * (1 + windows), 2 ^ 42)
      call('SET', key, pack('<dddd', limit[END], spent, otherOf[slot], owedOf[slot]), 'PX', expiry)
    elseif spent == 0 and (otherOf[slot] or 0) == 0 then
      call('UNLINK', key)
    elseif limit[SHAPE] == WINDOW then
      call('SET', key, pack('<ddd', limit[END], spent, otherOf[slot]), 'PX', limit[EXPIRY])
    else
      call('ZADD', key, log.whole(-1 - spent), 't')
      local expiry = limit[EXPIRY]
      if otherOf[slot] > now then expiry = expiry + math.ceil((otherOf[slot] - now) / 1000) end
      call('PEXPIRE', key, expiry)
    end
  end
end
if receipt ~= '' then call('SET', keys[#keys], receipt, 'PX', ARGV[4]) end
return replies
