local function size(map)
  local count = 0
  for _ in pairs(map) do count = count + 1 end
  return count
end

local words = {}
for i = 0, 999 do words[i + 1] = "word-" .. i * 7919 % 1000 end
local counts = {}
for _ = 1, 3000 do
  for _, word in ipairs(words) do counts[word] = (counts[word] or 0) + 1 end
end
local total = 0
for _, count in pairs(counts) do total = total + count end

local names = {}
for i = 0, 499999 do
  names["name-" .. i % 1000] = i
  if i % 2 == 1 then names["name-" .. (i - 1) % 1000] = nil end
end
print(size(counts) .. " " .. total .. " " .. size(names))
