#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#define FMT_API __attribute__((visibility("default")))

namespace fmt {
struct FMT_API Node {
	virtual ~Node();
	int Count() const;
	int count = 0;
};

class FMT_API Reader : public Node {
public:
	enum Mode { Loose = 3, Strict };
	using Ptr = std::unique_ptr<Reader>;
	Reader(bool strict);
	int Parse(const char *text, size_t size);
	int Parse(const std::string &text);
	bool Scan(const char *begin, const char *end, Node &into);
	void Take(std::istream &in);
	void Init();
	void Choose(Mode mode = Loose);
	static int Twice(const char *text, int shift);
	static Ptr FromBytes(const std::vector<unsigned char> &bytes);
	static std::shared_ptr<Reader> LoadFile(const std::string &name);
	std::string Name() const;
	template <class T> T As() const { return T(count < 2); }

private:
	int Skip(int n);
	long room[20];
};

FMT_API std::string Load(const std::string &text);
FMT_API Reader Read(std::string_view text, std::string_view title);

struct FMT_API Visitor {
	Visitor();
	virtual void Visit() = 0;
};

struct Decoder {
	virtual ~Decoder() {}
	virtual int Decode(const unsigned char *data, size_t size) = 0;
};
}

extern "C" FMT_API fmt::Decoder *fmt_decoder();
