local Random = {}
Random.__index = Random
function Random.new() return setmetatable({seed = 74755}, Random) end
function Random:next()
  self.seed = (self.seed * 1309 + 13849) % 65536
  return self.seed
end

local Storage = {}
Storage.__index = Storage
function Storage.new() return setmetatable({count = 0}, Storage) end
function Storage:build(depth, random)
  self.count = self.count + 1
  local list = {}
  if depth == 1 then
    for i = 1, random:next() % 10 + 1 do list[i] = false end
  else
    for i = 1, 4 do list[i] = self:build(depth - 1, random) end
  end
  return list
end

local result
for _ = 1, 200 do
  local it = Storage.new()
  it:build(7, Random.new())
  result = it.count
end
print(result)
