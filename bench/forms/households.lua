-- wrk script: each request is a new household, at one of 65,536 addresses. Half are married.
-- Arguments: a seed, and how many fields to answer: 3, or the 12 of examples/housing.
local count, fields, usual = 0, 0, {}

-- The answers that need not be unique are made beforehand, as wrk shares the machine with Weir.
function init(args)
  math.randomseed(tonumber(args[1]))
  fields = tonumber(args[2])
  for i = 1, 4096 do
    local wilaya = math.random(69)
    usual[i] = string.format('"phone":"055%07d","wilaya":"%02d"', math.random(1e7 - 1), wilaya)
    if fields == 12 then
      usual[i] = usual[i] .. string.format(',"full_name":"الاسم واللقب","birth_date":"%d-%02d-%02d",' ..
        '"commune":"%02d%02d","children":"%d","income":"%d","consent":"on"',
        math.random(1950, 2005), math.random(12), math.random(28),
        wilaya, math.random(22), math.random(0, 6), math.random(24000, 120000))
    end
  end
end

local function id()
  return string.format("%09d%09d", math.random(1e8, 1e9 - 1), math.random(1e9 - 1))
end

function request()
  count = count + 1
  local rest = ""
  if fields == 12 then
    local status = count % 2 == 0 and '"single"' or '"married","spouse_id":"' .. id() .. '"'
    rest = string.format(',"social_security":"%06d%06d","status":%s', math.random(999999), math.random(999999), status)
  end
  local body = string.format('{"national_id":"%s",%s%s}', id(), usual[count % #usual + 1], rest)
  return string.format("POST /apply HTTP/1.1\r\nHost: weir\r\nContent-Type: application/json\r\n" ..
    "X-Forwarded-For: 10.0.%d.%d\r\nContent-Length: %d\r\n\r\n%s", count % 256, math.floor(count / 256) % 256, #body, body)
end
