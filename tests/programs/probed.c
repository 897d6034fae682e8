/* Calls each of its functions ROUNDS times, with values that tell the calls apart. */
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT: the header's own switch */
#include <stdlib.h>
#include <sys/sdt.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif
#define USE(value) __asm__ volatile("nop" : : "r"(value) : "memory")

enum { ROUNDS = 5 };

struct pair {
	long first, second;
};

struct item {
	short id;
	unsigned low : 3, high : 7;
	int sign : 4;
	union {
		int number;
		float real;
	};
	const char *name;
	char tag[8];
	int grid[2][3];
	struct pair pair;
	struct item *next;
};

long total = 100;
struct item first_item = {.id = 9, .name = "global"};
__thread int own_total;
__attribute__((section(".probes"))) volatile unsigned short shop_sold_semaphore;

KEEP int scale(int count, double weight, long factor)
{
	int product = count * (int)factor; /* the first line of scale */

	USE(product);
	total += product; /* the sum */
	own_total += (int)weight;
	return -product;
}

KEEP void visit(struct item *item, const int *numbers)
{
	USE(item);
	USE(numbers);
	USE(&first_item);
}

KEEP long by_value(struct pair pair, int after)
{
	return pair.first + pair.second + after;
}

/* NOLINTNEXTLINE(readability-function-size): the last are passed on the stack */
KEEP long many(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
	return a + b + c + d + e + f + g + h + i;
}

KEEP void touch(int *place)
{
	USE(place);
	*place += 1000;
}

KEEP int addressed(int kept)
{
	touch(&kept);
	return kept;
}

KEEP void forgets(int early)
{
	USE(early);
	touch(&own_total);
	touch(&own_total); /* after the last use */
	USE(0);
}

KEEP void overwrites(int target, int source)
{
	target = source;
	source = 5; /* a statement with no code */
	USE(target + source);
}

KEEP void loops(int left)
{
	__asm__ volatile("nop");
	do {
		USE(left); /* the body of the loop */
	} while (--left);
}

KEEP void loops_by_value(struct pair pair)
{
	do {
		USE(pair.first);
	} while (--pair.first);
}

static inline __attribute__((always_inline)) void note(int mark)
{
	USE(mark); /* the body of note */
}

KEEP void notes_once(int round)
{
	note(round);
}

KEEP void notes_again(int round)
{
	int mark = round + 10;

	__asm__ volatile("nop" : "+r"(mark));
	note(mark);
}

KEEP void sell(int round, const struct item *item)
{
	if (shop_sold_semaphore)
		STAP_PROBE4(shop, sold, -round, item->id, 7, total);
}

int main(void)
{
	struct item last = {.id = -2, .name = "last"};
	struct item item = {1, 5, 100, -1, {42}, "first", "tag", {{1, 2, 3}, {4, 5, 6}}, {7, 8}, &last};

	for (volatile int round = 0; round < ROUNDS; round = round + 1) {
		USE(scale(round, 0.5, -3));
		visit(&item, item.grid[1]);
		USE(by_value((struct pair){round, 20}, 30));
		USE(many(1, 2, 3, 4, 5, 6, 7, 8, round));
		USE(addressed(round));
		forgets(round);
		overwrites(round, 77);
		loops(3);
		loops_by_value((struct pair){3, 0});
		notes_once(round);
		notes_again(round);
		sell(round, &item);
	}
	return EXIT_SUCCESS;
}
