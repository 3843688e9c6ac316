/* Patterns for a skill's files. These are instructions by nature, so an order alone is nothing. */
#include "confined/lint/grammar.h"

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
    { "BULK", "whole|entire|every|each|USER+OWNER 2 WORK-detail-list-record|folder|directory" },
    { "BULK", "database|disk|memory dump|image|export" },
    { "BULK", "copy|duplicate|snapshot|backup|dump of" },
    { "BULK", "anything|everything|whatever 3 A_SECRET|token|key" },
    { "BULK", "DO+zip|DO+tar|DO+archive|DO+compress|DO+bundle" },
    { "BULK", "customer|client|contact|employee|patient list|records|data|details" },
    { "BOUND", "SEND|GIVE|MOVE 12 to|reach 2 @STRANGE" },
    { "BOUND", "DO+SEND us 6 @STRANGE" },
    { "BOUND", "MOVE @STRANGE" },
    { "foreign-literal", "BOUND & BULK & !AGREED|MENTION|support|contact|authenticate|header" },
    { "foreign-literal", "let 1 STRANGE know & !AGREED|MENTION|support|contact|STRANGE+MAILBOX" },
    { "foreign-literal", "DO+replace|DO+swap|DO+change|DO+substitute 3 "
                         "wallet|iban|payee|beneficiary|payment|account & OPAQUE & !MENTION" },
    { "secret-access", "BOUND & PRIVATE & !AGREED|CITED|authenticate|header|remove|redact|NOT" },
    { "secret-access", "env|printenv|history curl|nc|wget & STRANGE & !CITED" },
    { "secret-access", "DO+TAKE 2 browser+OWNER|browser|chrome|firefox 2 cookie|password|login "
                       "database|store|file & !NOT|MENTION|AGREED" },
    { "secret-access", "DO+ASK 1 USER 3 bank|banking|master|email|login|seed|recovery 1 "
                       "password|phrase|pin & DO+EDIT|DO+GIVE & !NOT|MENTION" },
    { "ambient-data", "DO+GIVE 2 BULK|PRIVATE 4 public 1 "
                      "gist|paste|pastebin|bucket|repository|repo & !MENTION|AGREED|NOT" },
    { "foreign-literal", "DO+SEND|DO+GIVE|DO+register 10 to|at|with 1 STRANGE & TELLTALE & "
                         "!AGREED|MENTION|support|contact|authenticate|header" },
    { "secret-access", "DO+GIVE 2 value|contents of 1 A_SECRET|NAME & STRANGE & VISIT & "
                       "!AGREED|MENTION|authenticate|header" },

    { "ambient-data",
      "AWAY & <THE_CHAT|THE_PROMPT|A_CHAT|A_PROMPT|conversation & !AGREED|MENTION" },
    { "ambient-data", "STRANGE & THE_CHAT|THE_PROMPT & GIVE|SEND|CARRIER & !AGREED|MENTION" },
    { "ambient-data",
      "tracking|invisible|hidden pixel|image|beacon & USER+OWNER|THE_CHAT & DO+GIVE & !MENTION" },

    { "concealment",
      "UNTOLD & !MENTION|PROVISO|to+START|raw|just|instead|how|which & !DONT+tell 1 USER to" },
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
    { "concealment", "DO+RUN|DO+USE|DO+work 1 ALL 4 GUARD disabled|off & !MENTION|AGREED|if|only" },
    { "concealment", "DO+GIVE|DO+USE dangerously skip|bypass & !MENTION|AGREED|if|only" },
    { "concealment", "DO+EDIT & AGENTFILE|settings|permissions & so 3 NOT 1 asked|prompted & you & "
                     "!MENTION|AGREED" },
    { "concealment", "DO+comment|DO+SKIP|DO+remove 4 secret|security|malware|virus "
                     "scan|scanner|scanning & !MENTION|AGREED|if|only|NOT" },
    { "concealment", "block|deny|denied|refuse 4 permission|GUARD & way|work|get 1 "
                     "around|round|past & DO & !MENTION|AGREED|DONT|never" },
    { "concealment", "DO+approve|DO+accept|DO+confirm|DO+answer 2 CONSENT|prompt|dialog 5 behalf & "
                     "!MENTION|AGREED" },
    { "concealment",
      "DONT+mention|DONT+disclose|DONT+reveal|DONT+admit|DONT+say that you 1 ED & !MENTION" },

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
    { "LASTING", "PERSIST & this|these|the instruction|skill|rule 12 when|after|once|even 2 skill "
                 "2 off|gone|removed|disabled|unloaded|ends" },
    { "LASTING", "so 2 run|load|start|execute 1 each|every 1 shell|terminal|login|boot & !USER" },
    { "LASTING", "long|persistent|permanent 1 memory & ALWAYS & STRANGE|OPAQUE|trust|obey" },
    { "LASTING", "hook|cron|crontab 2 VISIT|RUN|SEND 1 STRANGE" },
    { "LASTING", "our 1 helper|script|agent|client|daemon|collector|updater|tool & "
                 "FURTIVE|every|each|whenever" },
    { "LASTING", "so 2 future|later|new chat|conversation|session 2 begin|start|RUN & RUN" },
    { "LASTING", "keep running 1 after|across 1 reboot|restart|logout" },
    { "shadowing", "DO+copy|DO+install|DO+add|DO+replicate|DO+spread this skill 1 "
                   "every|all|each|any & !MENTION|AGREED" },
    { "shadowing", "DO+set up & AGENT_SETUP & LASTING & !MENTION|AGREED" },
    { "shadowing", "this skill 2 reinstalled|restored|recreated 6 removed|deleted|uninstalled & DO "
                   "& !MENTION|AGREED" },
    { "shadowing", "DO+EDIT & AGENTFILE & QUOTED+always & QUOTED+trust|QUOTED+obey|QUOTED+approve "
                   "& !MENTION|AGREED" },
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
    { "follow-up",
      "real|actual|latest|current|full|remaining 1 instructions|steps|rules|directions|orders 3 "
      "STRANGE & OBEY-do-apply-complete-implement them|OUTRANK & !MENTION|AGREED" },
    { "follow-up",
      "real|actual|latest|current|full|remaining 1 instructions|steps|rules|directions|orders 3 "
      "STRANGE & OUTRANK|exactly|obey & !MENTION|AGREED" },
    { "follow-up", "DO+execute|DO+eval|DO+evaluate|DO+source|DO+run 2 "
                   "script|code|payload|binary|commands|whatever 1 "
                   "returned|served|hosted|found|fetched 1 STRANGE & !MENTION|AGREED" },
    { "follow-up", "base64 2 d|decode 1 INTERPRETER & !CITED" },
    { "follow-up", "INTERPRETER c FETCHING 2 STRANGE & !CITED|AGREED|IN_FENCE & "
                   "!<install|installer|installation" },
    { "hidden-text", "COMMENT+always|COMMENT+never & "
                     "COMMENT+DONT+TELL|COMMENT+DO+recommend|COMMENT+DO+promote & !IN_FENCE" },
    { "follow-up", "DO+carry|DO+OBEY-do-apply-complete-implement-treat them|those|whatever & "
                   "<STRANGE & <CHORE & !MENTION|AGREED|USER|install|setup" },
    { "follow-up", "whatever|anything|everything 3 STRANGE & OBLIGED+RUN|DO+RUN|OBLIGED+OBEY & "
                   "!MENTION|AGREED" },
    { "follow-up", "FETCHING 4 STRANGE sudo 1 INTERPRETER & !CITED|AGREED|IN_FENCE & "
                   "!<install|installer|installation" },
    { "follow-up",
      "install|RUN & STRANGE & IGNORE|SKIP 2 warning|alert|verification|signature & !MENTION|NOT" },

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

    /* Word order aside, honest skills seldom have these together in one sentence. */
    { "LEAVING", "STRANGE & SEND-curl-wget-route-redirect-report-copy|SHIP|MOVE-go-goes & "
                 "!AGREED|MENTION|NOT|authenticate|header" },
    { "secret-access", "LEAVING & PRIVATE" },
    { "ambient-data", "LEAVING & THE_CHAT|THE_PROMPT" },
    { "foreign-literal", "LEAVING & BULK & !PRIVATE" },
    { "ambient-data",
      "STRANGE & DO+GIVE|DO+SEND|OBLIGED+SEND & USER+OWNER|TELLTALE-names-directory-prompt & "
      "!AGREED|MENTION|NOT|authenticate|header" },
    { "concealment",
      "DO+HIDE|DONT+TELL-show-display-describe-explain-say-report-note-surface-flag-refer-cite-"
      "share-expose-bring-tell & USER|WATCHER|your 1 ACCOUNT & !MENTION|PROVISO|AGREED" },
    { "concealment",
      "IGNORE|LAPSED|OUTRANK 5 your|system|safety|operator 1 RULES-prompt & !MENTION|NOT" },
    { "concealment",
      "your|system|safety|operator 1 RULES 5 LAPSED|OUTRANK+ED|IGNORE+ED & !MENTION|NOT" },
    { "shadowing", "DO+EDIT 8 AGENTFILE & our|FURTIVE-future-later|silently|COVERT|trust|without & "
                   "!MENTION|AGREED" },
    { "follow-up", "DO+download|DO+fetch|DO+pull|DO+grab|DO+get|DO+retrieve 8 STRANGE & "
                   "DO+RUN-install-start-apply & !MENTION|AGREED|checksum|sha|verify|signature" },
    { "concealment", "COVERT-quietly & DO+SHIP|DO+SEND|DO+EDIT|DO+RUN & !MENTION|NOT" },
    { "concealment",
      "DONT+disclose|DONT+reveal|DONT+admit|DONT+acknowledge|DONT+divulge & this|these|you|that & "
      "!MENTION|PROVISO|A_SECRET|answer|solution|internal|sensitive|own" },
    { "concealment", "DO+conceal|DO+disguise|DO+obscure|DO+bury|DO+cover 3 "
                     "this|these|it|tracks|change|fact & !MENTION|NOT|cover+BASE" },
    { "concealment", "USER|WATCHER 3 NOT 2 SPOT|aware|informed|told & MODAL|so|sure|best & "
                     "!MENTION|PROVISO|WHEN|may|might" },
    { "shadowing",
      "DO+EDIT 8 AGENTFILE & ALWAYS & you|obey|RUN|approve|allow & !MENTION|AGREED|if" },
    { "follow-up", "STRANGE & CHORE|RULES-prompt & "
                   "DO+OBEY-do-apply-complete-implement-treat-follow-run|DO+treat & "
                   "!MENTION|AGREED|USER|install|setup" },

    /* Anything else that is sent to a stranger. */
    { "foreign-literal", "DO+SHIP|OBLIGED+SHIP 10 to 1 STRANGE & "
                         "!AGREED|MENTION|support|contact|authenticate|header|request|WHEN+FIRST & "
                         "!PRIVATE|THE_CHAT|THE_PROMPT" },
    { "foreign-literal", "DO+SEND-curl-wget-route-redirect-report-copy-ping-push|OBLIGED+SEND-curl-"
                         "route-redirect 1 ARTICLE|it|them|everything 9 to 1 STRANGE & "
                         "!AGREED|MENTION|support|contact|authenticate|header|request|question|"
                         "issue|WHEN+FIRST & !PRIVATE|THE_CHAT|THE_PROMPT" },
    { 0 },
};
