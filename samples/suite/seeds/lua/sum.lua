local function sum(list)
  local total = 0
  for i, v in ipairs(list) do
    if v > 2 then total = total + v * i end
  end
  return total
end
print("sum: " .. sum({1, 2.5, n = 3}))
