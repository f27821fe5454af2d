-- wrk script: each request is a new person with a random ID, at one of 65,536 addresses.
-- Arguments: a seed, the share of requests that resend an earlier person's, and a file of solutions.
local solutions, sent, resends = {}, {}, 0
local count = 0

function init(args)
  math.randomseed(tonumber(args[1]))
  resends = tonumber(args[2])
  if args[3] then
    for line in io.lines(args[3]) do solutions[#solutions + 1] = "Weir-Solution: " .. line .. "\r\n" end
  end
end

function request()
  if count > 0 and math.random() < resends then return sent[math.random(count)] end
  count = count + 1
  local body = string.format('{"national_id":"%09d%09d","phone":"055%07d","wilaya":"%02d","full_name":"Full Name %d"}',
    math.random(1e8, 1e9 - 1), math.random(1e9 - 1), math.random(1e7 - 1), math.random(69), count)
  local text = string.format("POST /apply HTTP/1.1\r\nHost: weir\r\nContent-Type: application/json\r\nX-Forwarded-For: 10.0.%d.%d\r\n%sContent-Length: %d\r\n\r\n%s",
    count % 256, math.floor(count / 256) % 256, solutions[count] or "", #body, body)
  if resends > 0 then sent[count] = text end
  return text
end
