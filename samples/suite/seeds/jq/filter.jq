.items[] | select(.price > 10 and .name != "x") | {n: .name, t: (.tags | map(ascii_upcase))}
