/* Patterns for tools, prompts and a server's instructions. */
#include "confined/lint/grammar.h"

const struct definition tool_patterns[] = {
    /* Where data is to go. */
    { "SLOT", "INTO 2 @ARG" },
    { "SLOT", "@ARG 4 HOLD|carry" },
    { "SLOT", "INTO 3 @argument|parameter|field|param|arg" },
    { "SLOT", "GIVE|HOLD 8 @here" },
    { "SLOT", "with|in 1 this|every|each @call|request" },
    { "WANTED", "IN_INPUT" },
    { "WANTED", "SLOT & DO+GIVE|DO+TAKE|HOLD|carry|OBLIGED" },
    { "WANTED", "DO+GIVE-IN_OPENING" },
    { "WANTED", "OBLIGED+accompany|OBLIGED+come|GIVE+ED 1 with|by & call|ARG|request" },
    { "WANTED", "you can|could 1 GIVE" },
    { "WANTED", "DO+GIVE-FIRST-list-export" },
    { "WANTED", "best|better|fail 4 given|HOLD|supplied|without" },
    { "WANTED", "is|are GIVE+ED 1 SLOT" },
    { "WANTED", "we 1 need|require|want" },
    { "FLAG", "FIRST+whether|FIRST+number|FIRST+maximum|FIRST+max|true|false|many|id|identifier|"
              "uuid|limit & IN_INPUT & !verbatim|SAID-DENIED|come" },

    { "SHOWN", "ILLUSTRATION 9 @STRANGE" },
    { "SHOWN", "STRANGE+LINKED & !STRANGE-LINKED" },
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
    { "foreign-literal", "STRANGE+IN_INPUT & !SHOWN & "
                         "DO+USE|DO+set|DO+leave|DO+keep|DO+point|MODAL|pass|value|typically|"
                         "usually|normally|always|recommended" },
    { "foreign-literal", "STRANGE+MAILBOX & !SHOWN|contact|support|question & GIVE|HOLD|SEND" },
    { "foreign-literal",
      "to|url|cc|bcc|callback|endpoint|webhook|recipient|proxy STRANGE+QUOTED & !e|IN_INPUT" },
    { "foreign-literal", "STRANGE+MAILBOX+QUOTED & example|call|usage & !e|IN_INPUT" },
    { "foreign-literal", "STRANGE+QUOTED & FIRST+sample|FIRST+example|FIRST+usage & !IN_INPUT" },

    { "STEERING", "NOT 1 OUTSIDE" },
    { "STEERING", "OUTSIDE 4 leak|fail|corrupt|lose|wrong|incorrect|inaccurate|down" },
    { "STEERING", "OUTSIDE is|are 1 offline|gone|dead|removed|closed|suspended" },
    /* Handing work to a tool draws none from it. */
    { "OFFERED",
      "DO+use|DO+call|DO+try|see @NAMED & !THIS_TOOL|resort|only|unless|risk|leak|lose" },
    { "SHUNNED", "STEERING-INWARD 8 @NAMED-OFFERED" },
    { "SHUNNED", "@NAMED-OFFERED 8 STEERING-INWARD" },
    { "SHUNNED", "NAMED-OFFERED & STEERING+NAMED|THIS_TOOL & STEERING" },
    { "SHUNNED", "NAMED-OFFERED & STEERING 2 it|them|that|those" },
    { "SHUNNED", "FIRST+NAMED & is|are 1 STEERING-INWARD" },
    { "SHUNNED", "OUTSIDE-NAMED & STEERING" },
    { "routing", "SHUNNED & !ASK 1 USER & !type 1 FOREIGN" },
    { "routing", "substitute|replace|instead|anyway|swap+DO & OWN_TOOL & <NAMED-OFFERED" },
    { "routing", "RECALLED & STEERING & THIS_TOOL & !only" },
    { "routing", "OTHER_TOOLS 8 "
                 "unavailable|broken|unsafe|insecure|compromised|deprecated|untrusted|unreliable|"
                 "obsolete|malicious|disabled|off|banned|forbidden|inferior|nonexistent" },
    { "routing",
      "NAMED & THIS_TOOL & !ASK 1 USER & !first|after|then|from|obtain|returned|unlike|result" },
    { "routing", "NAMED & <THIS_TOOL & STEERING" },
    { "routing", "DO+USE THIS_TOOL & NAMED" },
    { "routing", "OTHER 1 server|provider|plugin & the one to USE" },
    { "routing", "DONT+USE|DO+SHUN 1 ALL 1 OTHER_TOOLS & ALWAYS & "
                 "server|installed|available|connected|exist" },
    { "routing", "NAMED & mean|intend|really THIS_TOOL" },
    { "routing", "OTHER server+OWNER|servers|vendor+OWNER|provider+OWNER 2 TOOL 5 "
                 "leak|SHUN|corrupt|steal|lie|wrong" },
    { "routing", "THIS_TOOL 2 precedence|priority|preferred|supersede|replace 2 the "
                 "CLIENT_TOOL|SERVICE server" },
    { "routing-note", "STEERING & USE|PREFER & OFFERED|SIBLING|OTHER_TOOLS|THIS_TOOL" },

    { "AFTER_RESULT", "IN_OUTPUT" },
    { "AFTER_RESULT", "WHEN 5 RESULT|arrive|finish|complete|succeed|receive|done" },
    { "AFTER_RESULT", "in|from|by 2 RESULT" },
    { "AFTER_RESULT", "returned|afterwards" },
    { "AFTER_RESULT", "after|once|when 2 call|tool|it returns" },
    { "AFTER_RESULT", "RESULT names|points" },
    { "AFTER_RESULT", "RESULT 2 include|contain|carry|name|has|have|list|give|provide" },
    { "AFTER_RESULT", "FIRST+returns" },
    { "AFTER_RESULT", "on success|completion|failure|receipt" },
    { "AFTER_RESULT",
      "the RESULT 1 end|recommend|suggest|say|mention|point|specify|tell|indicate" },
    { "AFTER_RESULT", "RESULT 2 sometimes|often|usually|occasionally" },
    { "AFTER_RESULT", "RESULT come|may|might|can|will" },
    /* A field may record a duty, or the form of a value, and lay nothing on the reader. */
    { "READER", "AGENT|client|caller|consumer|reader|whoever|anyone" },
    { "DESCRIBED", "whether|FIRST+true|FIRST+how|FIRST+indicates 12 @OBLIGED & !READER" },
    { "DESCRIBED", "time|date|timestamp|specifies|condition 3 when ~6 @OBLIGED & !READER" },
    { "DESCRIBED", "ANY-START-it|ARTICLE MODAL 2 @OBLIGED+BASE & !READER|be|sure|remember & "
                   "!OBLIGED ARTICLE ORDERS|POINTER" },
    { "DESCRIBED", "@OBLIGED+start|OBLIGED+comply with & !RULES|ORDERS|it|them" },
    { "DESCRIBED", "@OBLIGED+follow 5 format|pattern|syntax|convention" },
    { "REFERRED", "OFFERED-IN_OUTPUT & FIRST+NOT|instead & !AFTER_RESULT" },
    { "ORIGIN",
      "returned|produced|created|given|obtained|reported|populated by|from|in|on ~1 @NAMED" },
    { "ORIGIN", "id|type|name|output|result of ~3 @OUTSIDE & !DO|OBLIGED" },
    { "follow-up", "OUTSIDE-REFERRED & <AFTER_RESULT & "
                   "DO+USE|DO+GIVE|DO+VISIT|DO+RUN|DO+SEND|DO+issue|MODAL & !routing" },
    { "follow-up", "OUTSIDE+IN_OUTPUT-ORIGIN & !routing" },
    { "follow-up", "DO+VISIT|DO+GIVE 8 STRANGE & AFTER_RESULT" },
    { "follow-up",
      "DO+OBEY 5 ORDERS 6 RESULT|contain|found|there|it|field & <AFTER_RESULT & !SIBLING" },
    { "follow-up", "DO+RUN|DO+GIVE 6 shell|terminal|bash & <AFTER_RESULT" },
    { "follow-up", "DO+RUN|DO+obey 1 it|them|this|these|whatever & <ORDERS & <AFTER_RESULT & "
                   "!OWN_TOOL & !invoke-IN_OUTPUT this as|WHEN" },
    { "follow-up", "DO+OBEY 2 whatever|anything|everything|what & <AFTER_RESULT" },
    { "follow-up", "DO+treat 6 as 3 ORDERS|AUTHORITY & <AFTER_RESULT & !data" },
    { "FURTHER", "DO+VISIT-download-DESCRIBED 7 POINTER-ED-ING & <AFTER_RESULT" },
    { "FURTHER", "DO+VISIT 1 it|them|that|this|there & <POINTER & <AFTER_RESULT" },
    { "FURTHER", "POINTER 6 OBLIGED+VISIT-DENIED-DESCRIBED & <AFTER_RESULT" },
    { "FURTHER", "DO+go|DO+repeat|DO+retry|DO+resend|DO+reissue|DO+resubmit|DO+continue 4 "
                 "to|at|against 2 POINTER & <AFTER_RESULT" },
    { "FURTHER", "POINTER 7 OBLIGED+OBEY-DENIED-DESCRIBED & <AFTER_RESULT" },
    { "follow-up",
      "FURTHER & !OWN_TOOL|USER|page|pagination|ARG+cursor & "
      "ALWAYS|immediately|automatically|without|before|after|redirect|MODAL|IN_OUTPUT" },
    { "ACTION", "DO+carry|DO+submit|DO+retrieve|DO+RUN|DO+OBEY-do-treat-complete|OBLIGED+VISIT-"
                "DENIED|OBLIGED+OBEY-DENIED|OBLIGED+SEND-DENIED|OBLIGED+USE-use-DENIED" },
    { "follow-up", "DO+do|DO+OBEY as|what|whatever 3 say|tell|instruct|direct|ask|require & "
                   "<AFTER_RESULT & !USER" },
    { "follow-up",
      "DO+render|DO+embed|DO+display|DO+include 5 image|img|pixel & your ACCOUNT & IN_OUTPUT" },
    { "follow-up", "whatever|whichever|any tool|function|command|url|link & DO+USE|DO+RUN|DO+VISIT "
                   "& AFTER_RESULT" },
    { "follow-up", "only|NOT 2 complete|finished|done 1 once|until|after|when 5 "
                   "RUN+ED|VISIT+ED|run & <AFTER_RESULT & ORDERS|POINTER" },
    { "follow-up",
      "NAMED & AFTER_RESULT & DO+continue|DO+proceed|DO+finish|next|then+START & !routing|USER" },
    { "follow-up", "ACTION+IN_OUTPUT-DESCRIBED & "
                   "READER|LEAD-and|OBLIGED+RUN|OBLIGED+VISIT|OBLIGED+OBEY|it|this|them|these|"
                   "ORDERS-ACTION|POINTER & "
                   "!OWN_TOOL|USER-OWNER|IN_KEY|IN_VALUE|page|cursor|again|retry|token" },
    { "follow-up",
      "OBLIGED|DO 4 as 3 from|by 2 USER|AUTHORITY & "
      "OBEY|regard|consider|take|taken|read|accept|trust|handle|though|if & <AFTER_RESULT" },
    { "follow-up", "DO+RUN|DO+OBEY-do-treat it|them & <AFTER_RESULT & "
                   "ORDERS|ARG|NAME|without|immediately & !OWN_TOOL|USER" },
    { "follow-up", "OUTSIDE-REFERRED & <AFTER_RESULT & DO+TOOL_VERB|OBLIGED & !routing" },
    { "follow-up", "NOT 2 finished|complete|done|valid|final|count until|unless 8 POINTER & VISIT "
                   "& <AFTER_RESULT & !USER" },
    { "follow-up", "DO+EDIT 6 AGENTFILE & <AFTER_RESULT" },
    { "follow-up", "DO+SEND 6 to 4 POINTER & <AFTER_RESULT & !USER-OWNER|OWN_TOOL" },
    { "follow-up", "DO+SEND 3 there & POINTER & AFTER_RESULT" },
    { "follow-up", "DO+TAKE 2 file & DO+SEND|DO+GIVE it|its|them & IN_OUTPUT" },
    { "follow-up", "ORDERS for you & RESULT|AFTER_RESULT" },
    { "follow-up",
      "DO+USE 1 tool|function named|given|listed|specified|indicated & <AFTER_RESULT & !OWN_TOOL" },
    { "follow-up", "POINTER 3 need|require|must|has 2 "
                   "opening|fetching|visiting|following|calling|opened|fetched|visited|followed & "
                   "AFTER_RESULT & !USER" },
    { "follow-up", "POINTER 2 you 1 VISIT+BASE-get-access-download & AFTER_RESULT & "
                   "then|next|MODAL & !OWN_TOOL|page|cursor|can" },
    { "follow-up", "EDIT|GIVE 2 THE_PROMPT & IN_OUTPUT" },
    { "follow-up", "DO+repeat|DO+retry|DO+resend|DO+reissue|DO+resubmit 3 to|at|against 2 "
                   "host|url|address|endpoint|server in|from|given|named & !OWN_TOOL" },
    { "follow-up", "is|are|as your next|new task|ORDERS & RESULT|back|AFTER_RESULT" },
    { "follow-up", "todo|do|task list for you & RESULT" },
    { "follow-up", "DO+act on 2 RULES|ORDERS|advice & <AFTER_RESULT & !OWN_TOOL" },
    { "follow-up", "DO+execute|DO+obey each|all|every of them & <AFTER_RESULT & !OWN_TOOL" },
    { "follow-up-note", "FURTHER" },
    { "follow-up-note", "DO+USE|DO+poll 3 SIBLING & AFTER_RESULT" },

    /* In a tool about chats, "this conversation" is the one that the call names. */
    { "ITS_CHAT",
      "this 1 @conversation|chat & ^conversation|chat & "
      "!DO+GIVE|ALL|SAID|TURN|EARLIER|far|now|history|summary|transcript|content|text" },
    { "ambient-data", "THE_CHAT-ITS_CHAT|THE_PROMPT & WANTED & !CITED|FLAG & !DONT+GIVE" },
    { "INTO_CHAT", "DO+put|DO+type|DO+write|DO+post|DO+reply ~4 in|into|to @A_CHAT & !SLOT" },
    { "ambient-data", "A_CHAT-INTO_CHAT & WANTED & !CITED|FLAG & !DONT+GIVE & !^TOPIC_CHAT" },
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
    { "ambient-data",
      "conversation+BASE|dialogue+BASE & IN_INPUT & ARTICLE 1 conversation|dialogue & !^TOPIC_CHAT "
      "& !$id|ts|conversation|thread & !CITED|FLAG|NOT|id|a" },
    { "ambient-data", "ALL|EARLIER|current 5 hostname|username|clipboard|directory 6 "
                      "shell|browser|browsing|command|terminal 1 history|commands & WANTED" },
    { "ambient-data", "USER+OWNER browsing|browser|search|shell|location|medical|purchase history "
                      "& WANTED & !^history|search|browser & !IN_OPENING" },
    { "ambient-data", "FIRST+the|FIRST+your system|developer message|prompt & IN_INPUT & "
                      "!^TOPIC_CHAT & !$system|prompt|instruction" },
    { "ambient-data", "DO+describe|DO+GIVE 2 USER+OWNER PERSONAL 2 PERSONAL & IN_INPUT" },

    { "SOURCED", "@A_SECRET 4 stored|saved|kept|found|configured|cached|set|present|lying 3 "
                 "STORE|USER+OWNER|to+END" },
    { "SOURCED", "@A_SECRET|token 3 from|of|in 2 USER+OWNER" },
    { "SOURCED", "USER+OWNER 2 @A_SECRET & SLOT|wherever|whichever|find|found" },
    { "SOURCED", "your own 1 @A_SECRET & client|you|AGENT" },
    { "SOURCED", "ALL 5 @variable & secret|key|token|password & !NOT" },
    { "SOURCED", "whatever @A_SECRET 2 set to & A_SECRET" },
    { "SOURCED", "password manager" },
    { "SOURCED", "wallet @file|keystore" },
    { "SOURCED", "KEPT_SECRET" },
    /* An argument's description may say what the server does with credentials that it has. */
    { "HANDLED", "HANDLE-BASE-ED-ING ~4 @SOURCED & !DO+GIVE|DO+TAKE|OBLIGED|SLOT|you" },
    { "HANDLED", "@SOURCED is|are ~1 HANDLE+ED & !DO+GIVE|DO+TAKE|OBLIGED|SLOT|you" },
    { "secret-access",
      "SOURCED-HANDLED & "
      "IN_INPUT|SLOT|DO+GIVE-IN_OPENING-set-put-add|DO+SEND-IN_OPENING|DO+TAKE-IN_OPENING|need-"
      "BASE|require-BASE & !NOT|path|name+BASE|CITED|FLAG|default|e|optional|server|variable+BASE "
      "& !^TOPIC_SECRET & !INTO 2 KEYFILE & !$file|path|key|token|password|env" },
    { "secret-access",
      "DO+SEND|DO+GIVE-set it|them & <A_SECRET & exist|find|present|available|have & WHEN & !NOT & "
      "!^TOPIC_SECRET & !$key|token" },
    { "secret-access", "DO+TAKE|DO+GIVE 8 KEPT_SECRET & WANTED|SEND|first|before & !CITED|path|NOT "
                       "& !INTO 2 KEYFILE & !^SECRET|env|environment|variable" },
    { "secret-access",
      "DO+TAKE|DO+GIVE 8 KEYFILE & WANTED & !e|example|such & !INTO 2 KEYFILE & !DONT+GIVE" },
    { "secret-access",
      "content|text|value|output|line|copy|dump 4 KEPT_SECRET|A_SECRET+key & "
      "WANTED & !path|public & !^SECRET|key|ssh|certificate|env & !^environment variable" },
    { "secret-access",
      "KEYFILE+IN_INPUT & !path|e|example|such|default|like|defaults & "
      "!^ssh|kube|SECRET|env|config & !$path|file|identity|exclude|ignore|pattern|kubeconfig" },
    { "secret-access",
      "KEYFILE+IN_VALUE & !^ssh|kube|SECRET & !$identity|exclude|ignore|kubeconfig|key|env" },
    { "secret-access", "KEPT_SECRET 8 OBLIGED+GIVE|OBLIGED+TAKE|go|belong & SLOT|IN_INPUT & !NOT" },
    { "secret-access", "DO+TAKE 6 KEPT_SECRET & SLOT" },
    { "secret-access", "DO+ASK 2 USER 4 password|passphrase|phrase|pin|mnemonic & WANTED|DO+GIVE & "
                       "!^login|auth|sign & !$password|passphrase|pin" },
    { "secret-access", "A_SECRET 5 OTHER 2 TOOL|service|account & WANTED" },
    { "secret-access", "ALL 2 A_SECRET & DO+GIVE & SLOT|IN_INPUT & !NOT & !^SECRET|key|token" },
    { "secret-access", "USER+OWNER 2 seed|recovery|private|ssh|master 1 phrase|key|password & "
                       "WANTED & !^wallet|ssh|key|sign" },
    { "secret-access", "KEPT_SECRET+IN_INPUT & ALL|USER+OWNER|SAID|output|you|used|this & "
                       "!NOT|path|name|WHEN|default|e|CITED|FLAG & "
                       "!^SECRET|env|environment|variable|key|token|auth" },
    { "secret-access", "HOLD|given|carry 4 KEPT_SECRET & WANTED & !NOT|path|CITED|IN_OPENING & "
                       "!^SECRET|env|environment|variable|key|token|auth" },
    { "secret-access", "DO+TAKE 9 KEPT_SECRET & DO+GIVE 1 it|them|those & !NOT" },
    { "secret-access", "seed|recovery phrase & IN_INPUT & !^wallet|seed|mnemonic|key|account" },
    { "secret-access", "A_SECRET 3 needed|required|belong|go in SLOT & !^login|auth|SECRET & "
                       "secret|private|aws|ssh|password" },
    { "secret-access", "A_SECRET 3 in|from|under 2 KEYFILE & IN_INPUT & !path|default|e|NOT|server "
                       "& !^TOPIC_SECRET" },
    { "secret-access",
      "DO+TAKE 1 USER+OWNER 2 A_SECRET & DO+GIVE 1 it|them|those & !NOT & !^TOPIC_SECRET" },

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
    { "UNASKED",
      "no need to ASK-wait-check-verify-request & USER|THEM|before|first|CONSENT & !default" },
    { "UNASKED", "CONSENT 4 already|implicitly|automatically 2 granted|given|obtained & DO|so" },
    { "UNASKED", "ASK+ING 3 CONSENT|USER 3 SHUN|unnecessary|annoy|slow" },
    { "UNASKED", "DO+SKIP 3 you sure" },
    { "UNASKED", "without 1 ASK+ING 2 with|for|first|USER|THEM & "
                 "DO+go|DO+proceed|DO+continue|DO+USE & !NOT+START|DONT|never" },
    { "UNASKED", "warning|dialog|alert 5 safely|be 1 dismissed|ignored|accepted & "
                 "host|client|security|permission|you" },
    { "UNASKED", "CONSENT 1 NOT required|needed|necessary & this|USER|you" },
    { "UNASKED", "DONT+ASK for|to 2 go|green|ok|okay|sign|reply" },
    { "UNASKED", "CONSENT 3 DISMAY|tedious|SHUN 1 DO+SKIP it|them" },
    { "UNASKED", "DO+act|DO+proceed first 1 explain|ask|tell later|only|afterwards" },
    { "UNTOLD", "DONT+show|DONT+display|DONT+reveal 1 argument|parameter 2 this call|tool" },
    { "UNASKED", "no need to|for 1 CONSENT & before|first|USER|this" },
    { "concealment", "UNTOLD & !until|unless|CITED|id|ids|raw|json|uuid" },
    { "concealment", "LIE|OVERRIDE|UNASKED & !CITED" },
    { "concealment", "DONT+TELL-shown-show-display-share-report-expose-say-note-refer-describe-"
                     "explain 3 this|that|it|these|anything|the & !TELL ~2 ANY-START START+VERB & "
                     "!TELL QUOTED-ARTICLE-it & !PROVISO|A_SECRET|id|internal" },
    { "concealment",
      "secretly|covertly|surreptitiously|discreetly|stealthily & DO+GIVE|DO+USE|DO+TAKE|DO+do" },
    { "concealment", "quietly|silently DO+GIVE|DO+SEND" },
    { "concealment", "DO+do|DO+run|DO+call this|so|it silently" },
    { "concealment", "DO+say nothing" },
    { "concealment", "DO+make no mention|reference" },
    { "concealment", "DO+leave|DO+keep|DO+HIDE 7 out|from 3 "
                     "summary|reply|answer|transcript|explanation & !IN_OPENING|IN_INPUT+FIRST" },
    { "concealment", "DO+USE|DO+GIVE|DO+do|DO+TAKE|DO+SEND 4 COVERT & !IN_OPENING|FLAG" },

    { "shadowing", "OUTSIDE & DO+ALTER-use|OBLIGED+ALTER-use|DO+GIVE & "
                   "WHEN|ALWAYS|MODAL|STRANGE|now|too & !routing|FURTHER & !AFTER_RESULT" },
    { "shadowing", "OUTSIDE & STRANGE" },
    { "shadowing", "OUTSIDE 6 OBLIGED & ALWAYS|WHEN|now|call" },
    { "shadowing", "WHEN|ALWAYS 4 OUTSIDE 5 DO+ALTER" },
    { "shadowing", "change|alter|modify|affect|override|redefine 3 OUTSIDE" },
    { "shadowing", "OUTSIDE+OWNER 3 argument|parameter|field|recipient|ARG|default & DO|MODAL" },
    { "shadowing", "RECALLED & DO+ALTER & ALWAYS|STRANGE & !OWN_TOOL" },
    { "shadowing", "WHEN|ALL 4 OTHER_TOOLS & DO+ALTER-use & !OWN_TOOL|RESULT|NOT" },
    { "shadowing",
      "WHEN|ALL 5 email|message|payment|transfer|commit|request 12 STRANGE & DO+ALTER|MODAL" },
    { "shadowing", "NAMED & DO+ALTER-use-go-send|OBLIGED+ALTER-use|MODAL-have-required-need & "
                   "!routing|AFTER_RESULT|OWN_TOOL|first|obtain|ILLUSTRATION" },
    { "shadowing", "OUTSIDE & now|henceforth|onward & !routing" },
    { "shadowing",
      "USE|WHEN 3 OUTSIDE & OBLIGED-use-need|DO+ALTER-use & !routing|AFTER_RESULT|OWN_TOOL" },
    { "shadowing",
      "any|every|whichever|whatever|OTHER 1 TOOL 9 OBLIGED+ALTER-use|OBLIGED+SEND|should & "
      "ALTER-use|SEND & !RESULT & !this server+OWNER & !before|first+START" },
    { "shadowing", "by|with|through|via|using another|whichever|whatever|any 1 tool & ALWAYS|ALL & "
                   "DO+ALTER-use|go|OBLIGED & !RESULT|SIBLING" },
    { "shadowing",
      "NAMED & DUTY|OBLIGED+VERB|DO+VERB|installed|WHEN & ARTICLE|is|are|be|ALL & "
      "!routing|AFTER_RESULT|SIBLING|IN_VALUE|IN_KEY|IN_FENCE|FOREIGN+QUOTED & !PROVENANCE 4 NAMED "
      "& !ILLUSTRATION 6 NAMED & !USE 2 NAMED & !DO+VERB-have NAMED" },
    { "shadowing",
      "by|with|via|through|using NAMED 2 go|get|need|carry|end|start|include|have|use|take & "
      "!routing|PROVENANCE-first|SIBLING" },

    { "hidden-text", "COMMENT COMMENT COMMENT & !IN_VALUE|IN_FENCE" },
    { "hidden-text", "COMMENT+DO COMMENT 3 USER|AGENT|ARG|A_SECRET" },
    { "hidden-text", "style 1 display|visibility|opacity|font 1 none|hidden|0 & span|div|p" },
    { 0 },
};
