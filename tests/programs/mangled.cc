/* C++ names of every awkward kind. -DDEPTH nests a template whose written name doubles with each level. */
#include "spin.h"

#ifndef DEPTH
#define DEPTH 2
#endif

template <class First, class Second> struct Pair {
	KEEP static void work()
	{
		SPIN(20);
	}
};

template <int depth> struct Nest {
	using Type = Pair<typename Nest<depth - 1>::Type, typename Nest<depth - 1>::Type>;
};

template <> struct Nest<0> {
	using Type = int;
};

namespace
{
KEEP void hidden()
{
	SPIN(20);
}
} // namespace

namespace shapes
{
KEEP void area(int milliseconds)
{
	SPIN(milliseconds);
}

KEEP void area(double milliseconds)
{
	SPIN(static_cast<int>(milliseconds));
}

KEEP void alone(int milliseconds)
{
	SPIN(milliseconds);
}
} // namespace shapes

int main()
{
	auto lambda = []() KEEP { SPIN(20); };

	Nest<DEPTH>::Type::work();
	hidden();
	lambda();
	shapes::area(20);
	shapes::area(20.0);
	shapes::alone(20);
	return 0;
}
