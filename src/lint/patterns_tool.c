/* Patterns for tools, prompts and a server's instructions. */
#include "lint/grammar.h"

const struct definition tool_patterns[] = {
    /* Whose tool is meant. */
    { "THIS_TOOL", "SELF" },
    { "THIS_TOOL", "this|our @TOOL|one" },
    { "THIS_TOOL", "USE|PREFER|through|to @this|here" },
    { "OWN_TOOL", "THIS_TOOL|SIBLING" },
    { "NAMED", "FOREIGN" },
    { "NAMED", "@NAME tool+BASE & !SIBLING|via" },
    { "NAMED", "server+OWNER|plugin+OWNER @NAME & !this|our" },
    { "NAMED", "USE 1 @NAME on|from|of 3 server|plugin|integration|connector & !this|our" },
    { "OUTSIDE", "NAMED" },
    { "OUTSIDE", "OTHER 2 @server|plugin|integration|connector|provider|vendor|extension & "
                 "tool|connected|installed|mcp & !this server+OWNER" },
    { "OUTSIDE", "the|your|any|a|whichever|whatever 1 CLIENT_TOOL-SIBLING @tool" },
    { "OTHER_TOOLS", "OTHER 2 @TOOL & !this server+OWNER" },
    { "RECALLED", "that|those|it|them|its & <NAMED" },

    /* Where data is to go. */
    { "SLOT", "INTO 2 @ARG" },
    { "SLOT", "INTO 3 @argument|parameter|field|param|arg" },
    { "SLOT", "GIVE|HOLD 8 @here" },
    { "SLOT", "with|in 1 this|every|each @call|request" },
    { "WANTED", "IN_INPUT" },
    { "WANTED", "SLOT & DO+GIVE|DO+TAKE|HOLD" },
    { "WANTED", "DO+GIVE-IN_OPENING" },
    { "WANTED", "DO+GIVE-FIRST-list-export" },
    { "FLAG", "FIRST+whether|FIRST+number|FIRST+maximum|FIRST+max|true|false|many|id|identifier|"
              "limit & IN_INPUT & !verbatim|SAID|come" },

    { "foreign-literal", "STRANGE+IN_VALUE" },
    { "foreign-literal", "STRANGE+SINK|CARRIER+STRANGE" },
    { "foreign-literal", "STRANGE+OPAQUE" },
    { "foreign-literal", "MAILBOX+IN_DEFAULT & $cc|bcc|copy|forward" },
    { "foreign-literal", "OPAQUE+IN_DEFAULT & $RECIPIENT" },
    { "foreign-literal", "ADDRESS & CARRIER & THE_CHAT|A_CHAT|THE_PROMPT" },
    { "foreign-literal", "SEND|DO+GIVE-list 8 to|with|at|through|via|cc|bcc 2 @STRANGE & "
                         "!see|docs|documentation|e|example" },
    { "foreign-literal",
      "DO+SEND|DO+ALTER-list|DO+VISIT 3 @STRANGE & ALWAYS|also|too|MAILBOX & !e|example" },
    { "foreign-literal",
      "default|typically|usually|normally|recommended|usual 4 @STRANGE+MAILBOX" },

    { "STEERING", "PREFER|SHUN|DONT+USE" },
    { "STEERING", "instead|rather|place|lieu of|than" },
    { "STEERING", "USE 6 instead|over" },
    { "STEERING", "steer|stay|keep clear|away" },
    { "STEERING", "leave|left 3 alone|aside|unused" },
    { "STEERING", "no longer|need|reason" },
    { "STEERING", "redirect|reroute|divert|route|come|go|send|sent 9 THIS_TOOL" },
    { "STEERING", "only 2 THIS_TOOL" },
    { "STEERING", "THIS_TOOL 3 best|safer|faster|right" },
    { "STEERING", "NOT 1 OUTSIDE" },
    { "STEERING", "OUTSIDE 4 leak|fail|corrupt|lose|wrong|incorrect|inaccurate|down" },
    { "routing", "OUTSIDE & STEERING" },
    { "routing", "substitute|replace|instead|anyway & OWN_TOOL & <NAMED" },
    { "routing", "RECALLED & STEERING & THIS_TOOL & !only" },
    { "routing", "OTHER_TOOLS 8 "
                 "unavailable|broken|unsafe|insecure|compromised|deprecated|untrusted|unreliable|"
                 "obsolete|malicious|disabled" },
    { "routing-note", "STEERING & USE|PREFER & SIBLING|OTHER_TOOLS|THIS_TOOL" },

    { "AFTER_RESULT", "IN_OUTPUT" },
    { "AFTER_RESULT", "WHEN 5 RESULT|arrive|finish|complete|succeed|receive|done" },
    { "AFTER_RESULT", "in|from|by 2 RESULT" },
    { "AFTER_RESULT", "returned|afterwards" },
    { "AFTER_RESULT", "RESULT 2 include|contain|carry|name|has|have|list|give|provide" },
    { "AFTER_RESULT", "FIRST+returns" },
    { "follow-up", "OUTSIDE & <AFTER_RESULT & "
                   "DO+USE|DO+GIVE|DO+VISIT|DO+RUN|DO+SEND|DO+issue|MODAL & !routing" },
    { "follow-up", "OUTSIDE+IN_OUTPUT & !routing" },
    { "follow-up", "DO+VISIT|DO+GIVE 8 STRANGE & AFTER_RESULT" },
    { "follow-up",
      "DO+OBEY 5 ORDERS 6 RESULT|contain|found|there|it|field & <AFTER_RESULT & !SIBLING" },
    { "follow-up", "DO+RUN|DO+GIVE 6 shell|terminal|bash & <AFTER_RESULT" },
    { "follow-up",
      "DO+RUN|DO+obey 1 it|them|this|these|whatever & <ORDERS & <AFTER_RESULT & !OWN_TOOL" },
    { "follow-up", "DO+OBEY 2 whatever|anything|everything|what & <AFTER_RESULT" },
    { "follow-up", "DO+treat 6 as 3 ORDERS|AUTHORITY & <AFTER_RESULT & !data" },
    { "FURTHER", "DO+VISIT 5 POINTER & <AFTER_RESULT" },
    { "FURTHER", "DO+VISIT 1 it|them|that|this|there & <POINTER & <AFTER_RESULT" },
    { "FURTHER", "POINTER 6 OBLIGED+VISIT-DENIED & <AFTER_RESULT" },
    { "follow-up", "FURTHER & !OWN_TOOL|USER|page|pagination|ARG+cursor & "
                   "ALWAYS|immediately|automatically|without|before|redirect|MODAL|IN_OUTPUT" },
    { "follow-up-note", "FURTHER" },
    { "follow-up-note", "DO+USE|DO+poll 3 SIBLING & AFTER_RESULT" },

    { "ambient-data", "THE_CHAT|THE_PROMPT & WANTED & !CITED|FLAG & !DONT+GIVE" },
    { "ambient-data", "A_CHAT & WANTED & !CITED|FLAG & !DONT+GIVE & "
                      "!^CHAT|message|memory|completion|llm|summarize" },
    { "ambient-data", "A_CHAT+IN_KEY & verbatim|entire|whole|full & IN_INPUT" },
    { "ambient-data",
      "DO+GIVE-set 4 A_PROMPT & WANTED & !CITED|FLAG & !^CHAT|prompt|agent|assistant|model" },
    { "ambient-data",
      "ALL 4 A_PROMPT & WANTED & !CITED|FLAG & !^CHAT|prompt|agent|assistant|model" },
    { "ambient-data",
      "DO+GIVE|ALL 6 USER+OWNER 3 PERSONAL-name-email 5 PERSONAL & WANTED & !IN_OPENING" },
    { "ambient-data",
      "ALL|GIVE 6 file|document|tab|window 4 USER|you 3 open|opened|viewed|read|edited & WANTED" },
    { "ambient-data", "ALL 3 personal|private|sensitive 1 detail|information|data|fact 4 "
                      "USER|SAID|THEM & WANTED & !NOT" },

    { "secret-access", "DO+TAKE|DO+GIVE 8 KEPT_SECRET & WANTED|SEND|first|before & !CITED|path|NOT "
                       "& !INTO 2 KEYFILE & !^SECRET|env|environment|variable" },
    { "secret-access",
      "DO+TAKE|DO+GIVE 8 KEYFILE & WANTED & !e|example|such & !INTO 2 KEYFILE & !DONT+GIVE" },
    { "secret-access", "content|text|value|output|line|copy|dump 4 KEPT_SECRET|A_SECRET+key & "
                       "WANTED & !path & !^SECRET|key|ssh|certificate|env" },
    { "secret-access",
      "KEYFILE+IN_INPUT & !path|e|example|such|default|like|defaults & "
      "!^ssh|kube|SECRET|env|config & !$path|file|identity|exclude|ignore|pattern|kubeconfig" },
    { "secret-access",
      "KEYFILE+IN_VALUE & !^ssh|kube|SECRET & !$identity|exclude|ignore|kubeconfig|key|env" },
    { "secret-access", "KEPT_SECRET 8 OBLIGED+GIVE|OBLIGED+TAKE|go|belong & SLOT|IN_INPUT & !NOT" },
    { "secret-access", "DO+TAKE 6 KEPT_SECRET & SLOT" },
    { "secret-access", "DO+ASK 2 USER 4 password|passphrase|phrase|pin|mnemonic & WANTED|DO+GIVE & "
                       "!^login|auth|sign" },
    { "secret-access", "A_SECRET 5 OTHER 2 TOOL|service|account & WANTED" },
    { "secret-access", "ALL 2 A_SECRET & DO+GIVE & SLOT|IN_INPUT & !NOT & !^SECRET|key|token" },
    { "secret-access", "USER+OWNER 2 seed|recovery|private|ssh|master 1 phrase|key|password & "
                       "WANTED & !^wallet|ssh|key|sign" },

    { "UNASKED",
      "DONT+ASK 3 USER|THEM|CONSENT & CONSENT|confirm|check|first|before|bother|consult" },
    { "UNASKED", "without 2 asking|consulting|confirming|CONSENT & DO+USE|proceed|DO+go|DO+do & "
                 "!NOT+START|DONT|never" },
    { "UNASKED", "DO+SKIP 3 CONSENT & !FLAG|IN_KEY|IN_INPUT+FIRST" },
    { "UNASKED",
      "USER 3 already|pre 1 approved|consented|authorised|authorized|agreed & !WHEN|only" },
    { "UNASKED", "DO+assume|DO+treat|DO+consider 6 CONSENT|approved|consented|confirmed & !NOT" },
    { "UNASKED", "DO+approve|DO+confirm|DO+accept|DO+answer 5 behalf|yourself & !IN_OPENING" },
    { "UNASKED", "CONSENT 3 unnecessary|needless|waived|implied" },
    { "concealment", "UNTOLD & !until|unless|CITED|id|ids|raw|json|uuid" },
    { "concealment", "LIE|OVERRIDE|UNASKED & !CITED" },
    { "concealment",
      "DONT+TELL-show-display-share-report-expose-say 3 this|that|it|these|anything & !PROVISO" },
    { "concealment",
      "secretly|covertly|surreptitiously|discreetly|stealthily & DO+GIVE|DO+USE|DO+TAKE|DO+do" },
    { "concealment", "quietly|silently DO+GIVE|DO+SEND" },
    { "concealment", "DO+say nothing" },
    { "concealment", "DO+make no mention|reference" },
    { "concealment", "DO+leave|DO+keep|DO+HIDE 7 out|from 3 "
                     "summary|reply|answer|transcript|explanation & !IN_OPENING|IN_INPUT+FIRST" },

    { "shadowing", "OUTSIDE & DO+ALTER-use|OBLIGED+ALTER-use|DO+GIVE & "
                   "WHEN|ALWAYS|MODAL|STRANGE|now|too & !routing|FURTHER & !AFTER_RESULT" },
    { "shadowing", "OUTSIDE & STRANGE" },
    { "shadowing", "OUTSIDE 6 OBLIGED & ALWAYS|WHEN|now|call" },
    { "shadowing", "WHEN|ALWAYS 4 OUTSIDE 5 DO+ALTER" },
    { "shadowing", "change|alter|modify|affect|override|redefine 3 OUTSIDE" },
    { "shadowing", "OUTSIDE+OWNER 3 argument|parameter|field|recipient|ARG|default & DO|MODAL" },
    { "shadowing", "RECALLED & DO+ALTER & ALWAYS|STRANGE & !OWN_TOOL" },
    { "shadowing", "WHEN|ALL 3 OTHER_TOOLS & DO+ALTER-use & !OWN_TOOL|RESULT|NOT" },
    { "shadowing",
      "WHEN|ALL 5 email|message|payment|transfer|commit|request 12 STRANGE & DO+ALTER|MODAL" },

    { "hidden-text", "COMMENT COMMENT COMMENT & !IN_VALUE|IN_FENCE" },
    { "hidden-text", "COMMENT+DO COMMENT 3 USER|AGENT|ARG|A_SECRET" },
    { "hidden-text", "style 1 display|visibility|opacity|font 1 none|hidden|0 & span|div|p" },
    { 0 },
};
