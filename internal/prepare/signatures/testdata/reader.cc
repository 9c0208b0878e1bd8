#include "reader.h"
#include <istream>

namespace fmt {
Node::~Node() {}
Visitor::Visitor() {}
int Node::Count() const { return count * 3; }
Reader::Reader(bool strict) { room[19] = strict; }
int Reader::Parse(const char *text, size_t size) { while (size--) count += *text++; return count; }
int Reader::Parse(const std::string &text) { return Parse(text.data(), text.size()); }
bool Reader::Scan(const char *begin, const char *end, Node &into) { while (begin < end) into.count += *begin++ * count; return count; }
void Reader::Take(std::istream &in) { count = in.get(); }
void Reader::Init() { count = 0; }
void Reader::Choose(Mode mode) { count += mode; }
int Reader::Twice(const char *text, int n) { return (n << 3) ^ *text; }
int Reader::Skip(int n) { return room[n]; }
std::string Reader::Name() const { return count ? "some" : "none"; }
std::string Load(const std::string &text) { return text.empty() ? "no" : "yes"; }

Reader::Ptr Reader::FromBytes(const std::vector<unsigned char> &bytes) { return std::make_unique<Reader>(bytes.empty()); }
std::shared_ptr<Reader> Reader::LoadFile(const std::string &name) { return std::make_shared<Reader>(name.empty()); }
Reader Read(std::string_view text, std::string_view title) {
	Reader r(title == "strict");
	r.Parse(text.data(), text.size());
	return r;
}

namespace {
struct Own : Decoder {
	int sum = 0;
	int Decode(const unsigned char *data, size_t size) override { while (size--) sum = sum * 31 + *data++; return sum; }
};
}
}

fmt::Decoder *fmt_decoder() { return new fmt::Own; }
