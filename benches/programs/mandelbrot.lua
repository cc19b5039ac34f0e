-- LuaJIT has a library where Lua 5.4 has operators.
local bit = bit or load([[return {
  band = function(a, b) return a & b end, bxor = function(a, b) return a ~ b end,
  lshift = function(a, b) return a << b end, rshift = function(a, b) return a >> b end,
}]])()
local bxor, lshift = bit.bxor, bit.lshift

local function mandelbrot(size)
  local sum, byte, bits = 0, 0, 0
  for y = 0, size - 1 do
    local ci = 2.0 * y / size - 1.0
    for x = 0, size - 1 do
      local cr = 2.0 * x / size - 1.5
      local zrzr, zi, zizi, escape = 0.0, 0.0, 0.0, 0
      for _ = 1, 50 do
        local zr = zrzr - zizi + cr
        zi = 2.0 * zr * zi + ci
        zrzr = zr * zr
        zizi = zi * zi
        if zrzr + zizi > 4.0 then escape = 1; break end
      end
      byte = byte * 2 + escape
      bits = bits + 1
      if bits == 8 or x == size - 1 then
        sum = bxor(sum, lshift(byte, 8 - bits))
        byte, bits = 0, 0
      end
    end
  end
  return sum
end

local result
for _ = 1, 3 do result = mandelbrot(500) end
print(result)
