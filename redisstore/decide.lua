#!lua
-- Applies a batch of groups of checks, each group all or nothing. It mirrors the
-- transitions in package weir's state.go; wire.go describes the arguments.
local pack, unpackBytes, call = struct.pack, struct.unpack, redis.call
local ceil, min, max = math.ceil, math.min, math.max
local SCHEDULE, WINDOW, LOG = 0, 1, 2
local TAKE, REFUND, RESET, RENEW = 0, 2, 3, 4
local REFUSED, FITTED, CHARGED = 0, 1, 2

local checks, now = ARGV[1], ARGV[2]
if now == '' then
  local time = call('TIME')
  now = time[1] * 1000000 + time[2]
else
  now = tonumber(now)
end

local limits = {}
for i = 3, #ARGV, 2 do
  local shape, sliding, size, period, scale, refill, capacity, at = unpackBytes('<BBddddd', ARGV[i])
  local windowEnd = 0
  if shape == WINDOW then
    windowEnd = now - math.fmod(now, period) + period
    while at < #ARGV[i] do -- calendar boundaries
      windowEnd, at = unpackBytes('<d', ARGV[i], at)
      if windowEnd > now then break end
    end
  end
  limits[#limits + 1] = {
    shape = shape, sliding = sliding == 1, size = size, period = period, scale = scale,
    refill = refill, capacity = capacity, windowEnd = windowEnd, expiry = ARGV[i + 1],
  }
end

-- Each key is read once and written once. These hold its state in between.
local stored = call('MGET', unpack(KEYS, 1, min(#KEYS, 4000)))
local limitOf, spentOf, earlierOf, newestOf, changed = {}, {}, {}, {}, {}

-- A log is a sorted set of (time, cost) entries scored by time. The member "t"
-- sorts first, with the negated total less one as its score.
local function whole(number) return string.format('%.0f', number) end

local function newestIn(key)
  local last = call('ZRANGE', key, -1, -1)[1]
  if not last or last == 't' then return 0 end
  return (unpackBytes('<d', last))
end

-- changeEntry returns by how much the entry really changed.
local function changeEntry(key, at, change)
  local score, before = whole(at), 0
  local entry = call('ZRANGEBYSCORE', key, score, score)[1]
  if entry then
    before = unpackBytes('<d', entry, 9)
    call('ZREM', key, entry)
  end
  local after = max(before + change, 0)
  if after > 0 then call('ZADD', key, score, pack('<dd', at, after)) end
  return after - before
end

local function loadLog(slot, limit)
  local key = KEYS[slot]
  local newest, cutoff = newestIn(key), now - limit.period
  if newest <= max(cutoff, 0) then
    call('UNLINK', key)
    newestOf[slot] = 0
    return 0
  end
  if newest > now then -- the clock stepped back, so the entries move with it
    local entries = call('ZRANGE', key, 1, -1)
    call('ZREMRANGEBYRANK', key, 1, -1)
    for _, entry in ipairs(entries) do
      local at, cost = unpackBytes('<dd', entry)
      changeEntry(key, at - (newest - now), cost)
    end
    newest, changed[slot] = now, true
  end
  local spent = -1 - call('ZSCORE', key, 't')
  local expired = call('ZRANGEBYSCORE', key, 0, whole(cutoff))
  if #expired > 0 then
    for _, entry in ipairs(expired) do spent = spent - unpackBytes('<d', entry, 9) end
    call('ZREMRANGEBYRANK', key, 1, #expired)
    changed[slot] = true
  end
  newestOf[slot] = newest
  return spent
end

-- clearedBy returns the time of the entry whose expiry frees excess.
local function clearedBy(slot, excess)
  local first = newestOf[slot]
  for _, entry in ipairs(call('ZRANGEBYSCORE', KEYS[slot], 0, '+inf', 'LIMIT', 0, whole(excess))) do
    local at, cost = unpackBytes('<dd', entry)
    excess = excess - cost
    if excess <= 0 then return at end
  end
  return first
end

local function load(slot, limit)
  local shape, spent, state = limit.shape, 0, stored[slot]
  if state == nil and shape ~= LOG then state = call('GET', KEYS[slot]) end
  if shape == SCHEDULE then
    if state then
      local at, debt, scale, refill = unpackBytes('<dddd', state)
      if at > now then changed[slot] = true else debt = debt - (now - at) * refill end
      if scale ~= limit.scale or refill ~= limit.refill then
        debt, changed[slot] = ceil(debt / scale * limit.scale), true
      end
      if debt > limit.capacity then spent = limit.capacity elseif debt > 0 then spent = debt end
    end
  elseif shape == WINDOW then
    local earlier = 0
    if state then
      local windowEnd, count, previous = unpackBytes('<ddd', state)
      if now < windowEnd then
        spent, earlier = count, previous
        if windowEnd ~= limit.windowEnd then changed[slot] = true end
      elseif limit.sliding and windowEnd >= limit.windowEnd - limit.period then
        earlier = count
      end
    end
    earlierOf[slot] = earlier
  else
    spent = loadLog(slot, limit)
  end
  limitOf[slot], spentOf[slot] = limit, spent
end

local function refund(slot, limit, cost, stamp)
  local spent = spentOf[slot]
  if limit.shape == SCHEDULE then
    spent = spent - min(cost * limit.scale, max(stamp - now, 0) * limit.refill, spent)
  elseif limit.shape == LOG then
    local at = min(stamp - limit.period, newestOf[slot])
    if at > 0 then spent = spent + changeEntry(KEYS[slot], at, -cost) end
    newestOf[slot] = newestIn(KEYS[slot])
  elseif stamp >= limit.windowEnd then
    spent = spent - min(cost, spent)
  elseif stamp == limit.windowEnd - limit.period then
    earlierOf[slot] = earlierOf[slot] - min(cost, earlierOf[slot])
  end
  spentOf[slot], changed[slot] = spent, true
end

local replies, replyCount = { pack('<d', now) }, 1
local slots, costs, wantsCharge, fitted = {}, {}, {}, {}
local at, groupSize, admitted = 1, 0, true
while at < #checks do
  local op, flags, slot, limitIndex, cost, stamp
  op, flags, slot, limitIndex, cost, stamp, at = unpackBytes('<BBI4I4dd', checks, at)
  if not limitOf[slot] then load(slot, limits[limitIndex]) end
  local limit, fits = limitOf[slot], true
  if op == RESET then
    call('UNLINK', KEYS[slot])
    spentOf[slot], earlierOf[slot], newestOf[slot], changed[slot] = 0, 0, 0, true
  elseif op == REFUND then
    refund(slot, limit, cost, stamp)
  else
    if op == RENEW then refund(slot, limit, cost, stamp) end
    local used = spentOf[slot]
    if limit.sliding then used = used + ceil(earlierOf[slot] * (limit.windowEnd - now) / limit.period) end
    fits = cost <= limit.size and used + cost * limit.scale <= limit.capacity
    if not fits and flags % 2 == 0 then admitted = false end
  end
  groupSize = groupSize + 1
  slots[groupSize], costs[groupSize], fitted[groupSize] = slot, cost, fits
  wantsCharge[groupSize] = op == TAKE or op == RENEW

  if flags >= 2 then
    for i = 1, groupSize do
      slot, cost = slots[i], costs[i]
      limit = limitOf[slot]
      local outcome, spent = fitted[i] and FITTED or REFUSED, spentOf[slot]
      if admitted and fitted[i] and wantsCharge[i] then
        outcome, spent = CHARGED, spent + cost * limit.scale
        spentOf[slot], changed[slot] = spent, true
        if limit.shape == LOG then
          changeEntry(KEYS[slot], now, cost)
          newestOf[slot] = now
        end
      end
      replyCount = replyCount + 1
      if limit.shape == SCHEDULE then
        replies[replyCount] = pack('<Bd', outcome, spent)
      elseif limit.shape == WINDOW then
        replies[replyCount] = pack('<Bddd', outcome, spent, limit.windowEnd, earlierOf[slot])
      else
        local excess, freeAt = spent + cost - limit.size, 0
        if excess > 0 and cost <= limit.size then freeAt = clearedBy(slot, excess) + limit.period end
        replies[replyCount] = pack('<Bddd', outcome, spent, newestOf[slot] + limit.period, freeAt)
      end
    end
    groupSize, admitted = 0, true
  end
end

for slot = 1, #KEYS do
  if changed[slot] then
    local key, limit, spent = KEYS[slot], limitOf[slot], spentOf[slot]
    if spent == 0 and (earlierOf[slot] or 0) == 0 then
      call('UNLINK', key)
    elseif limit.shape == SCHEDULE then
      call('SET', key, pack('<dddd', now, spent, limit.scale, limit.refill), 'PX', limit.expiry)
    elseif limit.shape == WINDOW then
      call('SET', key, pack('<ddd', limit.windowEnd, spent, earlierOf[slot]), 'PX', limit.expiry)
    else
      call('ZADD', key, whole(-1 - spent), 't')
      call('PEXPIRE', key, limit.expiry)
    end
  end
end
return table.concat(replies)
