#include "browser/screen.h"

#include "base/error.h"
#include "base/text.h"
#include "ui/output.h"
#include "ui/short-name.h"
#include "ui/width.h"

#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>

/* Not SIGBUS, by which elf-file.c outlives a file that is truncated. */
static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGABRT, SIGSEGV};

static const struct {
	attr_t plain, coloured;
	short ink, paper, rich_paper; /* the last is for 256 colours */
} looks[LOOKS] = {
	[LOOK_PLAIN] = {A_NORMAL, A_NORMAL, -1, -1, -1},
	[LOOK_FAINT] = {A_DIM, A_DIM, -1, -1, -1},
	[LOOK_BOLD] = {A_BOLD, A_BOLD, -1, -1, -1},
	[LOOK_BAR] = {A_REVERSE, A_BOLD, COLOR_WHITE, COLOR_BLUE, 24},
	[LOOK_CURSOR] = {A_REVERSE | A_BOLD, A_REVERSE | A_BOLD, -1, -1, -1},
	[LOOK_NOTICE] = {A_REVERSE | A_BOLD, A_NORMAL, COLOR_BLACK, COLOR_YELLOW, 222},
	[LOOK_WARM] = {A_NORMAL, A_NORMAL, COLOR_GREEN, -1, -1},
	[LOOK_HOT] = {A_BOLD, A_BOLD, COLOR_RED, -1, -1},
	[LOOK_SOURCE] = {A_DIM, A_NORMAL, COLOR_CYAN, -1, -1},
	[LOOK_BOX] = {A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_YELLOW, 215},
	[LOOK_OTHER_BOX] = {A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_RED, 209},
	[LOOK_KERNEL_BOX] = {A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_CYAN, 117},
	[LOOK_GENERATED_BOX] = {A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_GREEN, 150},
	[LOOK_MATCHED_BOX] = {A_BOLD | A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_MAGENTA, 213},
};

static bool uses_colour(void)
{
	return has_colors() && output_colour_is_welcome();
}

static void give_back(void)
{
	endwin();
}

static void die_of(int number)
{
	give_back(); /* NOLINT(bugprone-signal-handler): ncurses' own handler does the same, and we end here */
	signal(number, SIG_DFL);
	raise(number);
}

static void handle_fatal_signals(sighandler_t handler)
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		if (signal(fatal_signals[i], handler) == SIG_IGN)
			signal(fatal_signals[i], SIG_IGN);
}

int screen_open(struct screen *screen, struct feed *feed)
{
	/* Standard input may be the recording. */
	*screen = (struct screen){.keyboard = fopen(isatty(STDIN_FILENO) ? "/dev/stdin" : "/dev/tty", "re"),
				  .feed = feed};
	if (!screen->keyboard)
		return error("cannot read keys from the terminal: %s; use --stdio", strerror(errno));
	setlocale(LC_CTYPE, "");
	handle_fatal_signals(die_of);
	screen->curses = newterm(NULL, stdout, screen->keyboard);
	if (!screen->curses) {
		fclose(screen->keyboard);
		return error("this terminal's type, '%s', is not known here; set TERM=xterm, or use --stdio",
			     getenv("TERM") ?: "");
	}
	messages_hold(give_back);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(20);
	if (uses_colour()) {
		start_color();
		use_default_colors();
	}
	for (short look = 1; uses_colour() && look < LOOKS; look++)
		init_pair(look, looks[look].ink, (short)(COLORS >= 256 ? looks[look].rich_paper : looks[look].paper));
	return 0;
}

void screen_close(struct screen *screen)
{
	give_back();
	handle_fatal_signals(SIG_DFL);
	delscreen(screen->curses);
	fclose(screen->keyboard);
	buffer_release(&screen->message);
	messages_hold(NULL);
}

int screen_key(struct screen *screen)
{
	struct pollfd keyboard = {fileno(screen->keyboard), POLLIN, 0};
	int key = ERR;

	while (!screen->quitting && (key = getch()) == ERR) {
		if (screen->feed && feed_wait(screen->feed, keyboard.fd))
			return KEY_TICK;
		screen->quitting =
			poll(&keyboard, 1, screen->feed ? 0 : -1) > 0 && keyboard.revents & (POLLHUP | POLLERR);
	}
	if (key != KEY_RESIZE)
		screen->message.size = 0;
	if (key == '\f' || (screen->feed && screen->feed->finished))
		clearok(curscr, true);
	return screen->quitting ? 'q' : key == KEY_ENTER || key == '\r' ? '\n' : key == '\f' ? KEY_RESIZE : key;
}

int screen_key_in(struct screen *screen, void (*draw)(void *view), void *view)
{
	screen->draw = draw;
	screen->view = view;
	draw(view);
	return screen_key(screen);
}

void screen_say(struct screen *screen, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	screen->message.size = 0;
	buffer_add_printable(&screen->message, text);
	buffer_string(&screen->message);
}

void screen_say_unknown(struct screen *screen, int key)
{
	if (key > INT8_MAX && key <= UINT8_MAX)
		screen_say(screen, "That key does nothing here; ? lists the keys.");
	else if (key != KEY_RESIZE && key != KEY_TICK)
		screen_say(screen, "The key %s does nothing here; ? lists the keys.", keyname(key) ?: "pressed");
}

/* Outside a UTF-8 locale each other character has one ASCII stand-in. */
static void add_as_ascii(const char *text, size_t size)
{
	static const char *const stand_ins[][2] = {{"…", "~"}, {"│", "|"}, {"─", "-"}, {"┌", ","}, {"└", "`"},
						   {"→", ">"}, {"←", "<"}, {"↑", "^"}, {"↓", "v"}};

	for (size_t at = 0, length; at < size; at += length) {
		const char *shown = "?";

		length = MAX(printable_length(text + at), 1);
		for (size_t i = 0; length > 1 && i < ARRAY_SIZE(stand_ins); i++)
			shown = starts_with(text + at, stand_ins[i][0]) ? stand_ins[i][1] : shown;
		addnstr(length > 1 ? shown : text + at, 1);
	}
}

int screen_put(int y, int x, int width, enum look look, const char *text)
{
	attr_t attributes = uses_colour() ? looks[look].coloured | (attr_t)COLOR_PAIR(look) : looks[look].plain;
	int room = MIN(width, COLS - x);

	if (room <= 0 || x < 0 || y < 0 || y >= LINES)
		return x + MAX(width, 0);
	attrset((int)attributes);
	mvhline(y, x, ' ' | attributes, room);
	if (string_equal(nl_langinfo(CODESET), "UTF-8"))
		addnstr(text, (int)text_fitting(text, room));
	else
		add_as_ascii(text, text_fitting(text, room));
	return x + width;
}

int screen_format(int y, int x, int width, enum look look, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	return screen_put(y, x, width, look, text);
}

int screen_put_name(int y, int x, int width, enum look look, const char *name)
{
	AUTO_BUFFER text = {0};

	short_name_add(&text, name, MIN(width, COLS - x));
	return screen_put(y, x, width, look, buffer_string(&text));
}

void screen_put_footer(const struct screen *screen, const char *hints)
{
	const char *message = screen->message.size ? screen->message.at : "";
	int y = LINES;

	screen_put(LINES - 1, 0, COLS, LOOK_BAR, hints);
	for (const char *rest = message; *rest && y; rest += text_wrapping(rest, COLS))
		y--;
	for (size_t length; y < LINES; message += length) {
		length = text_wrapping(message, COLS);
		screen_format(y++, 0, COLS, LOOK_NOTICE, "%.*s", (int)length, message);
	}
}
