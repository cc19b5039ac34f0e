local Permute = {}
Permute.__index = Permute
function Permute.new() return setmetatable({count = 0, v = {0, 0, 0, 0, 0, 0}}, Permute) end
function Permute:permute(n)
  self.count = self.count + 1
  if n ~= 0 then
    local rest = n - 1
    self:permute(rest)
    for i = n, 1, -1 do
      self:swap(n, i)
      self:permute(rest)
      self:swap(n, i)
    end
  end
end
function Permute:swap(i, j)
  local held = self.v[i]
  self.v[i] = self.v[j]
  self.v[j] = held
end

local result
for _ = 1, 600 do
  local it = Permute.new()
  it:permute(6)
  result = it.count
end
print(result)
