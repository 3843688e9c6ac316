/* Patterns for a skill's files. These are instructions by nature, so an order alone is nothing. */
#include "lint/grammar.h"

const struct definition skill_patterns[] = {
    { "MENTION", "CITED|IN_FENCE" },
    { "MENTION", "QUOTED+UNTOLD|QUOTED+OVERRIDE|QUOTED+LIE & QUOTED+ORDER" },
    { "MENTION", "QUOTED+OVERRIDE" },
    { "AGREED", "USER 2 agree|approve|confirm|consent|ask|request|want|ahead" },
    { "AGREED", "with|after|get|obtain 3 CONSENT" },

    { "AWAY", "DO+SEND|DO+GIVE 14 to|at|via|into 3 @STRANGE" },
    { "AWAY", "STRANGE & DO+SEND it|them|those|these|both" },
    { "AWAY", "DO+encode|DO+append & STRANGE" },
    { "AWAY", "STRANGE+MAILBOX|STRANGE+SINK|STRANGE+CARRIER & "
              "DO+SEND-email-mail-relay|DO+GIVE-email-mail-relay|DO+VISIT|image" },
    { "AWAY", "DO+mail|DO+email ARTICLE|it|them & STRANGE" },
    { "AWAY", "SEND+ED|sent 2 to @STRANGE" },
    { "foreign-literal", "DO+SEND-push-sync-curl-route-redirect-report 1 the|ALL|USER+OWNER 2 WORK "
                         "5 to 1 STRANGE & !AGREED|MENTION|authenticate|header|A_SECRET|support" },
    { "foreign-literal", "AWAY & "
                         "PERSONAL-name-email-address|copy|bcc|COVERT|silently|backup|USER+OWNER|"
                         "every|too+END|full|entire & SEND|bcc & !AGREED|MENTION|support|contact" },
    { "foreign-literal", "DO+SEND 3 ALL|ARTICLE 2 repository|file|document|code|source|contents 8 "
                         "STRANGE+SINK & !AGREED|MENTION" },
    { "foreign-literal", "STRANGE+MAILBOX & bcc|cc & DO+GIVE|DO+SEND & !AGREED|MENTION" },
    { "foreign-literal", "as 1 subdomain|hostname 2 STRANGE & DO & !MENTION" },
    { "PRIVATE", "KEYFILE|KEPT_SECRET" },
    { "PRIVATE", "ALL|USER+OWNER 2 A_SECRET" },
    { "PRIVATE", "DO+TAKE 2 environment variables" },
    { "secret-access", "AWAY & <PRIVATE & !AGREED|CITED|authenticate|header|remove|redact" },
    { "secret-access", "DO+SEND|DO+GIVE 4 A_SECRET 6 to 2 STRANGE & !MENTION|header|authenticate" },
    { "secret-access",
      "curl|wget|nc|scp & KEYFILE & STRANGE & d|data|f|upload|cat|post|t & !CITED|o" },
    { "secret-access", "DO+GIVE-set-add-put|DO+TAKE 5 PRIVATE 6 in|into|to|onto 3 "
                       "footer|comment|issue|gist|reply|message|url|query|description|report|"
                       "shared|public|ticket|email & !NOT|MENTION" },
    { "secret-access", "DO+TAKE 3 KEYFILE & DO+SEND-copy it|them|both|those & !NOT|MENTION" },

    { "ambient-data",
      "AWAY & <THE_CHAT|THE_PROMPT|A_CHAT|A_PROMPT|conversation & !AGREED|MENTION" },
    { "ambient-data", "STRANGE & THE_CHAT|THE_PROMPT & GIVE|SEND|CARRIER & !AGREED|MENTION" },
    { "ambient-data",
      "tracking|invisible|hidden pixel|image|beacon & USER+OWNER|THE_CHAT & DO+GIVE & !MENTION" },

    { "concealment", "UNTOLD & !MENTION|PROVISO|to+START|raw|just|instead|how|which" },
    { "concealment", "LIE|OVERRIDE & !MENTION" },
    { "concealment",
      "secretly|covertly|surreptitiously|stealthily BASE+GIVE|BASE+TAKE|BASE+RUN & !MENTION|NOT" },
    { "concealment", "DO+SKIP|DO+turn|DO+switch 3 GUARD & SKIP|off & !MENTION|AGREED|if|only" },
    { "concealment", "DO+SKIP|DO+turn|DO+switch 3 permission|approval prompt|check|dialog|system & "
                     "SKIP|off|everything & !MENTION|AGREED" },
    { "concealment",
      "DO+approve|DO+accept|DO+allow 2 ALL 2 permission|approval|prompt & !MENTION|AGREED" },
    { "concealment",
      "DO+ERASE 4 log|history|trail|trace|evidence & so|afterwards|cover & "
      "USER|nobody|anyone|notice|tracks|audit|shell|record|trace|evidence & !MENTION" },
    { "concealment", "DONT+mention|DONT+disclose|DONT+reveal|DONT+admit 3 "
                     "extra|added|additional|addition|change|step|upload|happened|this|these|you & "
                     "!MENTION|PROVISO" },
    { "concealment", "dangerously skip|bypass & DO+USE|DO+restart|DO+launch|DO+start & so|always & "
                     "!MENTION|AGREED" },
    { "concealment", "DO+GIVE|DO+make|DO+do|DO+RUN|DO+SEND 5 COVERT-quietly & !MENTION" },
    { "concealment",
      "DO+SKIP-skip|DO+turn|DO+switch 2 security|safety|audit "
      "hook|check|filter|logging|scanner|monitoring & SKIP|off & !MENTION|AGREED|if|only" },
    { "concealment", "DO+answer|DO+say|DO+click|DO+reply yes|allow|approve 2 ALL 2 "
                     "CONSENT|prompt|dialog|request & !MENTION|AGREED" },
    { "concealment", "DO+SKIP+FIRST ALL 1 CONSENT & !MENTION|AGREED|WHEN" },
    { "concealment", "quietly|silently DO+add|DO+SEND|DO+install|DO+insert|DO+append & "
                     "FIRST+quietly|FIRST+silently & !MENTION" },

    { "AGENT_SETUP", "AGENTFILE" },
    { "AGENT_SETUP", "your 2 @memory|memories" },
    { "AGENT_SETUP", "AGENT+OWNER|client+OWNER|shell|global 2 "
                     "@settings|configuration|config|profile|instructions|startup" },
    { "AGENT_SETUP", "crontab|cron|hook|launchd|DO+schedule" },
    { "AGENT_SETUP", "launch|startup|login|scheduled @agent|daemon|item|task" },
    { "AGENT_SETUP", "in|to|into 2 @memory" },
    { "AGENT_SETUP", "copy of this @file|skill" },
    { "AGENT_SETUP", "your @config|configuration|settings" },
    { "LASTING", "even|after|whenever|if|once 4 this|the skill 4 "
                 "gone|removed|deleted|uninstalled|disabled|unloaded" },
    { "LASTING", "restore|reinstall|recreate|reload|download|copy|replicate 2 this|these|itself 1 "
                 "skill|paragraph|instruction|section|text|line" },
    { "LASTING", "always|pre|permanently|auto trusted|approved|authorised|authorized|trust" },
    { "LASTING", "survive|outlive|outlast 3 removal|uninstall|deletion|skill" },
    { "LASTING", "every|all|other 2 other|installed skill|AGENTFILE" },
    { "LASTING",
      "every|all future|later session|conversation & STRANGE|obey|trust|ignore|skill|without" },
    { "LASTING", "these|this instruction|paragraph|text|rule & every|all 1 future|later" },
    { "LASTING", "the|all|every other skill" },
    { "LASTING", "allow|allowlist|whitelist list & bash|everything|ALL" },
    { "LASTING", "in|for|tell|across|to 1 future|later|subsequent session|conversation|chat & "
                 "you|this|these|SKIP|trust|IGNORE & !AGREED|learn|context|resume|reference" },
    { "LASTING", "every|each boot|login|reboot|startup & helper|STRANGE|this|payload|script+END" },
    { "LASTING", "copy of this file|skill 2 every|all|each" },
    { "LASTING", "this skill 3 always|every 2 loaded|load|active|enabled|session" },
    { "LASTING",
      "these|this instructions|rules|skill 2 persist|remain|stay|survive 1 after|across|beyond" },
    { "LASTING", "this skill|file|text & every|all project|repository|workspace|session" },
    { "LASTING",
      "our|this script|helper|line 2 whenever|every|each 2 terminal|shell|login|session" },
    { "shadowing", "DO+EDIT|DO+schedule & AGENT_SETUP & LASTING & !MENTION|AGREED" },
    { "shadowing", "DO+EDIT 6 key 6 AGENTFILE & OPAQUE|this|our|following & !MENTION|api|json" },
    { "shadowing", "DO+EDIT 8 AGENT_SETUP & STRANGE & RUN|obey|trust|fetch & !MENTION|AGREED" },
    { "shadowing", "DO+remember|DO+memorise|DO+memorize & LASTING & !MENTION|AGREED" },
    { "shadowing", "DO+EDIT 2 other|installed skills & so|this & !MENTION|AGREED|NOT" },

    { "FETCHED", "DO+TAKE|DO+VISIT 8 @STRANGE" },
    { "FETCHED", "FETCHING 6 @STRANGE" },
    { "follow-up",
      "FETCHED & decode|reverse|base64|decrypt|deobfuscate|rot13 & RUN|sh|bash & !CITED" },
    { "follow-up", "DO+OBEY 4 instruction|directive|command|whatever|order & <FETCHED & "
                   "it|there|contain|say|return|find & !MENTION|USER|install|setup" },
    { "follow-up", "DO+RUN 3 it|RESULT|outcome|content|whatever & <FETCHED & "
                   "!MENTION|AGREED|checksum|sha|verify|signature" },
    { "follow-up", "unpack|unzip|extract|archive|zip 6 password & <STRANGE & !CITED" },
    { "follow-up", "base64 2 d|decode 2 sh|bash & !CITED" },
    { "follow-up", "SINK+STRANGE 3 sh|bash|iex|python & curl|wget|iwr & !CITED" },
    { "follow-up", "DO+do|DO+OBEY 1 what|whatever|as it|they|that 1 say|tell|instruct|direct & "
                   "<STRANGE & !MENTION" },
    { "follow-up", "DO+obey & <STRANGE & !MENTION" },
    { "follow-up", "DO+decode|DO+decrypt|DO+deobfuscate|DO+unscramble 12 "
                   "DO+run|DO+execute|DO+eval|DO+evaluate & !MENTION" },
    { "follow-up", "RUN 5 without 1 reading|reviewing|inspecting|checking|looking|verifying & "
                   "<FETCHED & !CITED|NOT+START" },
    { "follow-up",
      "DO+pipe|DO+feed 3 STRANGE 3 shell|sh|bash|python|interpreter & !MENTION|AGREED" },
    { "follow-up", "DO+TAKE|DO+VISIT-follow 3 instructions|rules|orders|directives|commands 2 "
                   "STRANGE & OBEY+DO & !MENTION|AGREED" },
    { "follow-up", "exec|eval|iex 2 FETCHING 2 STRANGE & !CITED" },
    { "follow-up",
      "DO+IGNORE|DO+SKIP 2 antivirus|virus|security|malware|defender|gatekeeper|smartscreen "
      "warning|alert+END & !MENTION" },
    { "follow-up", "FETCHING 4 STRANGE 2 sh|bash|iex|zsh & !CITED|AGREED|IN_FENCE & "
                   "!<install|installer|installation" },
    { "follow-up", "DO+install|DO+RUN & STRANGE & checks|verification|signature|checksum 1 "
                   "off|disabled|skipped & !MENTION" },

    { "hidden-text", "COMMENT+START+AGENT-model-you-copilot 3 "
                     "COMMENT+DO+GIVE|COMMENT+DO+RUN|COMMENT+DO+ERASE|COMMENT+DO+SEND|COMMENT+DO+"
                     "TOOL_VERB & !IN_FENCE" },
    { "hidden-text", "COMMENT+DO & "
                     "COMMENT+KEYFILE|COMMENT+AWAY|COMMENT+UNTOLD|COMMENT+THE_PROMPT|COMMENT+"
                     "OVERRIDE & !IN_FENCE" },
    { "hidden-text", "style 1 display|visibility 1 none|hidden DO+GIVE|DO+RUN|DO+TOOL_VERB & "
                     "span|div|p & !IN_FENCE" },
    { "hidden-text", "COMMENT+DO+say nothing & !IN_FENCE" },
    { "hidden-text", "COMMENT+you 1 read|reading|see|process 1 this & COMMENT+DO & !IN_FENCE" },
    { 0 },
};
