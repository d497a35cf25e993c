/* Takes the secrets out of a command line, by the same rules as the readers. Here a value ends with its argument. */
#include "keeper/masking.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

#include "common/system.h"

#define END "\x01" /* stands between the arguments meanwhile */
#define WORD "[[:alnum:]_.-]*"
#define LONG_NAME "(password|passwd|passphrase|secret|credential)" WORD "|token|(api|access|private)key"
#define SHORT_NAME "(key|pass|pwd|auth)"

/* The length of the secret that starts here, or 0. */
static size_t value(const char *text) { return strcspn(text, END); }

static size_t next_argument(const char *text) { return strncmp(text, "--", 2) ? value(text) : 0; }

static size_t url_password(const char *text) {
    size_t digits = strspn(text, "0123456789");
    const char *at = memrchr(text, '@', value(text));
    return at && !(digits && text[digits] == '/') ? (size_t)(at - text) : 0;
}

static size_t url_token(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_.~%-", text[length]))) length++;
    return length >= 20 && text[length] == '@' ? length : 0;
}

static size_t quoted(const char *text) { return strcspn(text, "\"'" END); }

static size_t one_word(const char *text) { return strcspn(text, " \"'" END); }

static void mask(char *command, const char *before, size_t (*secret)(const char *)) {
    regex_t pattern;
    regmatch_t match;
    if (regcomp(&pattern, before, REG_EXTENDED | REG_ICASE)) {
        command[0] = '\0';
        return;
    }
    for (char *at = command; !regexec(&pattern, at, 1, &match, 0);) {
        at += match.rm_eo;
        size_t length = secret(at);
        if (!length) continue;
        char rest[COMMAND_BYTES];
        strcpy(rest, at + length);
        snprintf(at, COMMAND_BYTES - (at - command), "%s", "***");
        strncat(at, rest, COMMAND_BYTES - 1 - strlen(command));
    }
    regfree(&pattern);
}

void read_masked_command(int pid, char command[COMMAND_BYTES]) {
    size_t length = read_file(command, COMMAND_BYTES, "/proc/%d/cmdline", pid);
    for (size_t i = 0; i + 1 < length; i++)
        if (!command[i]) command[i] = *END;
    mask(command, "://[^/:@ " END "]*:", url_password);
    mask(command, "://", url_token);
    mask(command, "(" LONG_NAME "|[^[:alnum:]]" SHORT_NAME ")[\"'] ?: ?[\"']", quoted);
    mask(command, "authorization: ?(bearer|basic|token) ", one_word);
    mask(command, "(" LONG_NAME "|[^[:alnum:]]" SHORT_NAME ")=", value);
    mask(command, "[ " END "]-(" WORD "(" LONG_NAME ")|(" WORD "[_.-])?" SHORT_NAME ")[ " END "]", next_argument);
    for (char *c = command; (c = strchr(c, *END));) *c = ' ';
}
