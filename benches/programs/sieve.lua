local function sieve(size)
  local flags = {}
  for i = 1, size do flags[i] = true end
  local primes = 0
  for i = 2, size do
    if flags[i - 1] then
      primes = primes + 1
      local k = i + i
      while k <= size do
        flags[k - 1] = false
        k = k + i
      end
    end
  end
  return primes
end

local result
for _ = 1, 2500 do result = sieve(5000) end
print(result)
