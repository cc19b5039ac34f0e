-- An observed field lives in a table behind the object, so that each write reaches `__newindex`.
local function observed(object, fields, daemons)
  return setmetatable(object, {
    __index = fields,
    __newindex = function(self, name, value)
      local old = fields[name]
      if old ~= value then
        fields[name] = value
        daemons[name](self, old)
      end
    end,
  })
end

local gauge = observed({changes = 0, travel = 0}, {level = 0}, {
  level = function(self, old)
    self.changes = self.changes + 1
    self.travel = self.travel + (self.level - old)
  end,
})
for i = 1, 5000000 do gauge.level = i end
print(gauge.changes .. " " .. gauge.travel)
