// CPU-bound work that has source, to set the checked build beside a sanitizer's:
// strings in a tree, a sort, and a table of edit distances.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

static int distance(const std::string &a, const std::string &b) {
	std::vector<int> row(b.size() + 1), next(b.size() + 1);
	for (size_t j = 0; j <= b.size(); j++) row[j] = j;
	for (size_t i = 0; i < a.size(); i++, row.swap(next)) {
		next[0] = i + 1;
		for (size_t j = 0; j < b.size(); j++) next[j + 1] = std::min({row[j + 1] + 1, next[j] + 1, row[j] + (a[i] != b[j])});
	}
	return row.back();
}

int main() {
	unsigned long state = 1, total = 0;
	std::vector<std::string> words;
	std::map<std::string, int> counts;
	for (int i = 0; i < 200000; i++) {
		state = state * 6364136223846793005 + 1442695040888963407;
		words.push_back("a word that is numbered " + std::to_string(state >> 49));
		counts[words.back()]++;
	}
	std::sort(words.begin(), words.end());
	for (size_t i = 1; i < words.size(); i += 2) total += distance(words[i - 1], words[words.size() - i]);
	printf("%zu %lu\n", counts.size(), total);
}
