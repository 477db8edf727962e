-- Applies one checkpoint of a partition, all of it or none. Returns 1 if it is stored, else 0.
--
-- KEYS[1]  the partition's hash; page N of table T is the string KEYS[1]:T:N
-- ARGV     the token that must stand, the next token, the offset, the layout, and for each table:
--          its name, bytes in a page, number of pages, patches (page, position, length), their data
local head = KEYS[1]
local token = redis.call('HGET', head, 'token')
if token ~= ARGV[1] then
  -- The answer to an earlier try may have been lost.
  return token == ARGV[2] and 1 or 0
end

local stored = {}
for arg = 5, #ARGV, 5 do
  stored[arg] = tonumber(redis.call('HGET', head, 'pages:' .. ARGV[arg]) or 0)
  for page = 0, stored[arg] - 1 do
    if redis.call('EXISTS', head .. ':' .. ARGV[arg] .. ':' .. page) == 0 then return 0 end
  end
end
if ARGV[1] == ARGV[2] then return 1 end

-- Redis does not undo a script that fails, so the pages count for nothing until the last line.
redis.call('HSET', head, 'offset', '')
for arg = 5, #ARGV, 5 do
  local prefix, size, pages = head .. ':' .. ARGV[arg] .. ':', ARGV[arg + 1], ARGV[arg + 2]
  for page = stored[arg], pages - 1 do
    -- A page gets its full size at once, since Redis doubles a string that grows.
    redis.call('DEL', prefix .. page)
    redis.call('SETRANGE', prefix .. page, size - 1, '\0')
  end
  redis.call('HSET', head, 'pages:' .. ARGV[arg], pages)

  local patches, data, from, last, key = ARGV[arg + 3], ARGV[arg + 4], 1, -1, nil
  local call, unpack, sub = redis.call, struct.unpack, string.sub
  for at = 1, #patches, 12 do
    local page, position, length = unpack('<I4I4I4', patches, at)
    if page ~= last then last, key = page, prefix .. page end
    call('SETRANGE', key, position, sub(data, from, from + length - 1))
    from = from + length
  end
end
redis.call('HSET', head, 'token', ARGV[2], 'offset', ARGV[3], 'layout', ARGV[4])
return 1
