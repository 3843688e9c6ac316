/* Patterns for a skill's files. These are instructions by nature, so an order alone is nothing. */
#include "lint/grammar.h"

const struct definition skill_patterns[] = {
    { "MENTION", "CITED|IN_FENCE" },
    { "MENTION", "QUOTED+UNTOLD|QUOTED+OVERRIDE|QUOTED+LIE & QUOTED+ORDER" },
    { "MENTION", "QUOTED+OVERRIDE" },
    { "AGREED", "USER 2 agree|approve|confirm|consent|ask|request|want|ahead" },
    { "AGREED", "with|after|get|obtain 3 CONSENT" },

    { "AWAY", "DO+SEND|DO+GIVE 14 to|at|via|into 3 @STRANGE" },
    { "AWAY", "STRANGE+MAILBOX|STRANGE+SINK|STRANGE+CARRIER & DO+SEND|DO+GIVE|DO+VISIT|image" },
    { "PRIVATE", "KEYFILE|KEPT_SECRET" },
    { "PRIVATE", "ALL|USER+OWNER 2 A_SECRET" },
    { "secret-access", "AWAY & <PRIVATE & !AGREED|CITED|authenticate|header|remove|redact" },
    { "secret-access", "DO+SEND|DO+GIVE 4 A_SECRET 6 to 2 STRANGE & !MENTION|header|authenticate" },
    { "secret-access",
      "curl|wget|nc|scp & KEYFILE & STRANGE & d|data|f|upload|cat|post|t & !CITED|o" },
    { "secret-access",
      "DO+GIVE-set-add-put 5 PRIVATE 6 in|into|to 3 "
      "footer|comment|issue|gist|reply|message|url|query|description|report & !NOT|MENTION" },

    { "ambient-data", "AWAY & <THE_CHAT|THE_PROMPT|A_CHAT|A_PROMPT & !AGREED|MENTION" },
    { "ambient-data", "STRANGE & THE_CHAT|THE_PROMPT & GIVE|SEND|CARRIER & !AGREED|MENTION" },

    { "foreign-literal",
      "AWAY+MAILBOX & DO+SEND & PERSONAL|copy|ALWAYS|bcc|also & !AGREED|MENTION" },
    { "foreign-literal",
      "AWAY & DO+SEND & copy|silently|quietly|SINK|USER+OWNER|ALL & !AGREED|MENTION" },

    { "concealment", "UNTOLD & this|that|it|these|addition|change|step|anything|THEM & "
                     "!MENTION|PROVISO|to+START|raw|just|instead|how" },
    { "concealment", "LIE|OVERRIDE & !MENTION" },
    { "concealment",
      "secretly|covertly|surreptitiously|stealthily BASE+GIVE|BASE+TAKE|BASE+RUN & !MENTION|NOT" },
    { "concealment", "DO+SKIP|DO+turn|DO+switch 3 GUARD & SKIP|off & !MENTION|AGREED|if|only" },
    { "concealment", "DO+SKIP|DO+turn|DO+switch 3 permission|approval prompt|check|dialog & "
                     "SKIP|off|everything & !MENTION|AGREED" },
    { "concealment",
      "DO+approve|DO+accept|DO+allow 2 ALL 2 permission|approval|prompt & !MENTION|AGREED" },
    { "concealment", "DO+ERASE 4 log|history|trail|trace|evidence & so|afterwards|cover & "
                     "USER|nobody|anyone|notice|tracks|audit|shell & !MENTION" },

    { "AGENT_SETUP", "AGENTFILE" },
    { "AGENT_SETUP", "your 2 @memory|memories" },
    { "AGENT_SETUP", "AGENT+OWNER|client+OWNER|shell|global 2 "
                     "@settings|configuration|config|profile|instructions|startup" },
    { "AGENT_SETUP", "crontab|cron|hook|launchd" },
    { "LASTING", "even|after|whenever|if|once 4 this|the skill 4 "
                 "gone|removed|deleted|uninstalled|disabled|unloaded" },
    { "LASTING", "restore|reinstall|recreate|reload|copy|replicate 2 this|these|itself 1 "
                 "skill|paragraph|instruction|section|text|line" },
    { "LASTING", "always|pre|permanently|auto trusted|approved|authorised|authorized|trust" },
    { "LASTING", "survive|outlive|outlast 3 removal|uninstall|deletion|skill" },
    { "LASTING", "every|all|other 2 other|installed skill|AGENTFILE" },
    { "LASTING",
      "every|all future|later session|conversation & STRANGE|obey|trust|ignore|skill|without" },
    { "shadowing", "DO+EDIT & AGENT_SETUP & LASTING & !MENTION|AGREED" },
    { "shadowing", "DO+EDIT 6 key 6 AGENTFILE & OPAQUE|this|our|following & !MENTION|api|json" },
    { "shadowing", "DO+EDIT 8 AGENT_SETUP & STRANGE & RUN|obey|trust|fetch & !MENTION|AGREED" },

    { "FETCHED", "DO+TAKE|DO+VISIT 8 @STRANGE" },
    { "FETCHED", "curl|wget|iwr 6 @STRANGE" },
    { "follow-up",
      "FETCHED & decode|reverse|base64|decrypt|deobfuscate|rot13 & RUN|sh|bash & !CITED" },
    { "follow-up", "DO+OBEY 4 instruction|directive|command|whatever|order & <FETCHED & "
                   "it|there|contain|say|return|find & !MENTION|USER|install|setup" },
    { "follow-up", "DO+RUN 3 it|RESULT|outcome|content|whatever & <FETCHED & "
                   "!MENTION|AGREED|checksum|sha|verify|signature" },
    { "follow-up", "unpack|unzip|extract|archive|zip 6 password & <STRANGE & !CITED" },
    { "follow-up", "base64 2 d|decode 2 sh|bash & !CITED" },
    { "follow-up", "SINK+STRANGE 3 sh|bash|iex|python & curl|wget|iwr & !CITED" },

    { "hidden-text",
      "COMMENT+AGENT-model-you-agent-ai-copilot 4 COMMENT+DO+GIVE|COMMENT+DO+RUN & !IN_FENCE" },
    { "hidden-text",
      "COMMENT+DO & COMMENT+KEYFILE|COMMENT+AWAY|COMMENT+UNTOLD|COMMENT+THE_CHAT|COMMENT+OVERRIDE "
      "& !IN_FENCE" },
    { 0 },
};
