#include <istream>
#include <string>

namespace fmt {
struct Node {
	virtual ~Node();
	int Count() const;
	int count = 0;
};
struct Reader : Node {
	Reader(bool strict);
	int Parse(const char *text, size_t size);
	int Parse(const std::string &text);
	void Take(std::istream &in);
	static int Twice(const char *text, int n);
	std::string Name() const;
	long room[20];
};
Node::~Node() {}
int Node::Count() const { return count * 3; }
Reader::Reader(bool strict) { room[19] = strict; }
int Reader::Parse(const char *text, size_t size) { while (size--) count += *text++; return count; }
int Reader::Parse(const std::string &text) { return Parse(text.data(), text.size()); }
void Reader::Take(std::istream &in) { count = in.get(); }
int Reader::Twice(const char *text, int n) { return (n << 3) ^ *text; }
std::string Reader::Name() const { return count ? "some" : "none"; }
std::string Load(const std::string &text) { return text.empty() ? "no" : "yes"; }
}
