// Overloads, templates, operators and members, each called a number of times of its own.
#define KEEP __attribute__((noinline))
#define USE(value) __asm__ volatile("nop" : : "r"(value) : "memory")

namespace ns
{
int level = 4;

struct Base {
	int inherited = 11;
};

class Box : Base
{
	int own = 12;

      public:
	KEEP int get(const int &extra) const
	{
		USE(&extra);
		return own + extra;
	}

	KEEP void operator+=(int more)
	{
		USE(more);
	}
};

KEEP void work(int number)
{
	USE(number);
}

KEEP void work(const char *text, long number)
{
	USE(text);
	USE(number);
}

template <typename T> KEEP T twice(T value)
{
	USE(value);
	return value + value;
}

static inline __attribute__((always_inline)) void hidden(int number)
{
	USE(number);
}
} // namespace ns

int main()
{
	ns::Box box;

	for (volatile int round = 0; round < 6; round = round + 1) {
		int now = round;

		ns::work(now);
		if (now < 5)
			ns::work("text", now);
		if (now < 4)
			USE(ns::twice<long>(now));
		if (now < 3)
			USE(box.get(now));
		if (now < 2)
			box += now;
		if (now < 1)
			ns::hidden(now);
	}
}
