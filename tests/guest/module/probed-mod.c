/* A module to probe. Writing N bytes to /proc/probed calls each of its functions once, with N. */
#include <linux/module.h>
#include <linux/proc_fs.h>

#define KEEP __attribute__((noipa))
#define USE(value) asm volatile("nop" : : "r"(value) : "memory")

struct order {
	int size;
	const char *name;
	struct order *next;
};

static long probed_total;

static __always_inline void probed_note(int mark)
{
	USE(mark);
}

static KEEP int probed_text(int size, struct order *order)
{
	probed_note(size);
	USE(order);
	probed_total += size;
	return -size;
}

static KEEP __section(".text.unlikely") void probed_unlikely(int size)
{
	int mark = size + 10;

	asm volatile("nop" : "+r"(mark));
	probed_note(mark);
}

static KEEP __section(".text.own") void probed_own(int size)
{
	struct order last = {size + 100, "last"}, first = {size, "first", &last};

	USE(probed_text(size, &first));
	USE(&first); /* after the call */
}

static ssize_t probed_write(struct file *file, const char __user *bytes, size_t count, loff_t *offset)
{
	probed_unlikely(count);
	probed_own(count);
	return count;
}

static const struct proc_ops operations = {.proc_write = probed_write};

static int __init probed_init(void)
{
	return proc_create("probed", 0222, NULL, &operations) ? 0 : -ENOMEM;
}

static void __exit probed_exit(void)
{
	remove_proc_entry("probed", NULL);
}

module_init(probed_init);
module_exit(probed_exit);
MODULE_DESCRIPTION("Functions for the tests of perf probe");
MODULE_LICENSE("GPL");
