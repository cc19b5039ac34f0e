local function filled(count, value)
  local list = {}
  for i = 1, count do list[i] = value end
  return list
end

local Queens = {}
Queens.__index = Queens
function Queens.new()
  return setmetatable({
    free_rows = filled(8, true), free_maxs = filled(16, true),
    free_mins = filled(16, true), queen_rows = filled(8, -1),
  }, Queens)
end
function Queens:place(c)
  for r = 1, 8 do
    if self:is_free(r, c) then
      self.queen_rows[r] = c
      self:set_free(r, c, false)
      if c == 8 or self:place(c + 1) then return true end
      self:set_free(r, c, true)
    end
  end
  return false
end
function Queens:is_free(r, c) return self.free_rows[r] and self.free_maxs[c + r] and self.free_mins[c - r + 8] end
function Queens:set_free(r, c, free)
  self.free_rows[r] = free
  self.free_maxs[c + r] = free
  self.free_mins[c - r + 8] = free
end

local result = true
for _ = 1, 8000 do result = result and Queens.new():place(1) end
print(result)
