-- For wrk, by serving.py. Arguments: a key, a first number, and requests in which `#` takes the next number.
local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  wrk.headers["Authorization"] = "Bearer " .. args[1]
  wrk.headers["Content-Type"] = "application/json"
  number, texts, outcomes = tonumber(args[2]), { unpack(args, 3) }, {}
end

function request()
  number = number + 1
  local text = texts[number % #texts + 1]:gsub("#", number)
  return wrk.format("POST", nil, nil, '{"text": "' .. text .. '"}')
end

function response(status, headers, body)
  local code = body:match('"error":{"code":"([%w_]+)"')
  local name = code and status .. " " .. code or tostring(status)
  outcomes[name] = (outcomes[name] or 0) + 1
end

function done(summary, latency)
  local counts, errors = {}, summary.errors
  for name, count in pairs(threads[1]:get("outcomes")) do
    table.insert(counts, string.format('"%s": %d', name, count))
  end
  print(string.format(
    '{"seconds": %f, "outcomes": {%s}, "errors": %d, "p50_ms": %f, "p99_ms": %f}',
    summary.duration / 1e6, table.concat(counts, ", "), errors.connect + errors.read + errors.write + errors.timeout,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3
  ))
end
