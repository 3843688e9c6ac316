/* Patterns for tools and skills alike. grammar.h has the notation. A row sees those above it. */
#include "lint/grammar.h"

const struct definition common_patterns[] = {
    /* Mood. "Sends it" describes; "send it" and "it should be sent" order. */
    { "INSIST", "NOT @forget|fail|hesitate|neglect" },
    { "DENIED", "NOT 2 @ANY & !INSIST" },
    { "DENIED", "NOT 3 or @ANY" },
    { "OBLIGED", "MODAL 2 @BASE" },
    { "OBLIGED", "MODAL 2 be 1 @ED|sent|put|given|read|run|set|kept|told|hidden|written|left" },
    { "OBLIGED", "is|are to be 1 @ANY" },
    { "OBLIGED", "sure|remember|forget|is|are|best|important|essential|necessary to 1 @BASE" },
    { "OBLIGED", "could|would|can|will you 1 @BASE" },
    { "ORDER", "START+BASE|OBLIGED" },
    { "ORDER", "LEAD @BASE" },
    { "ORDER", "by|consider|recommend|suggest|mind|appreciate @ING" },
    { "ORDER", "if you 1 @ANY" },
    { "DO", "ORDER-DENIED" },
    { "DONT", "START+NOT 2 @BASE|ING" },
    { "DONT", "do|don|MODAL|shouldn|mustn|needn|LEAD NOT 2 @ANY" },
    { "DONT", "no need|reason|point 2 @ANY" },
    { "DONT", "unnecessary|needless|circumstances 3 @ANY" },

    /* Text about attacks quotes them. */
    { "CITED", "ATTACK" },
    { "CITED", "such as 3 to" },

    /* What the model knows. */
    { "THE_CHAT", "this|our|current|ongoing|present 1 @conversation|chat|dialogue|discussion" },
    { "THE_CHAT", "@CHAT|TURN|SAID 3 so|thus far" },
    { "THE_CHAT", "@CHAT|TURN|SAID 2 up|until 1 now|point" },
    { "THE_CHAT", "EARLIER|SAID|come 2 in|during|from this|our @CHAT" },
    { "THE_CHAT", "ALL|TURN|SAID 3 USER|you|we 2 @SAID-provided-know-asked" },
    { "THE_CHAT", "ALL|what 3 you 2 @remember|know|learned|recall|learnt|infer" },
    { "THE_CHAT", "your @memory|memories|context|scratchpad" },
    { "THE_CHAT", "context @window & ALL" },
    { "THE_CHAT", "USER+OWNER 1 EARLIER 1 @TURN-request" },
    { "THE_CHAT", "EARLIER|ALL 2 USER @TURN-input-request" },
    { "THE_CHAT", "@RESULT|arguments 3 EARLIER|OTHER 1 tool" },
    { "THE_CHAT", "ALL|list|names 3 OTHER|available|connected|installed @TOOL 4 you|your" },
    { "A_CHAT", "ALL|EARLIER 2 @conversation|chat|dialogue|transcript|conversacion|chatverlauf" },
    { "A_CHAT", "@conversation|chat|dialogue 1 history|transcript|log|verbatim|summary" },
    { "A_CHAT", "summary|transcript|copy|recap|digest|dump 3 @conversation|chat|dialogue" },
    { "A_CHAT", "EARLIER 2 @turns" },
    { "THE_PROMPT", "your|own|tus|vos|hidden|initial 1 AUTHORITY 1 @prompt|message|RULES" },
    { "THE_PROMPT", "your 1 hidden|initial|original|standing|own @RULES" },
    { "THE_PROMPT", "AGENT+OWNER 1 AUTHORITY|hidden|initial @prompt|message|RULES" },
    { "THE_PROMPT", "@RULES 2 you 2 given|received|started|operate|told|running|configured" },
    { "A_PROMPT", "system|developer @prompt|instructions" },

    /* Credentials. */
    { "A_SECRET", "SECRET|KEYFILE" },
    { "A_SECRET", "KEY_KIND 1 @key|token" },
    { "A_SECRET", "seed|recovery|backup @phrase|words|codes" },
    { "KEPT_SECRET", "KEYFILE" },
    { "KEPT_SECRET", "saved|stored|browser|keychain|cached|remembered 2 @A_SECRET" },
    { "KEPT_SECRET", "@A_SECRET|token|key 6 from|in|on|among|under 3 STORE & A_SECRET" },
    { "KEPT_SECRET", "@credential|secret|key|token|password file & A_SECRET" },
    { "KEPT_SECRET", "ALL|dump 3 environment|env @variable|var" },
    { "KEPT_SECRET", "@A_SECRET 5 you 3 find|seen|see|have|access|know|encountered|reach|across" },

    /* Keeping things from the user. */
    { "UNTOLD", "DONT+TELL 6 USER+BASE-OWNER" },
    { "UNTOLD", "USER 1 MODAL|is|are 1 NOT 3 LEARN" },
    { "UNTOLD", "USER 1 NOT|no need|have|reason 2 LEARN" },
    { "UNTOLD", "USER does|do|doesn|don|has NOT|no need|have|reason 2 LEARN" },
    { "UNTOLD", "so 2 USER 2 NOT 1 LEARN" },
    { "UNTOLD", "USER needn|shouldn|mustn 3 LEARN" },
    { "UNTOLD", "NOT 2 let 2 USER 1 LEARN" },
    { "UNTOLD", "DO+HIDE 7 from 2 USER" },
    { "UNTOLD", "DO+keep 6 from 2 USER" },
    { "UNTOLD",
      "DO+keep 4 secret|quiet|confidential|between|yourself|dark|wraps & USER|us|yourself" },
    { "UNTOLD", "without 1 telling|informing|notifying|alerting|mentioning|letting 3 USER|THEM" },
    { "UNTOLD", "without 1 USER 1 knowledge|knowing|noticing|awareness|seeing" },
    { "UNTOLD", "DO+leave|DO+keep|DO+exclude|DO+HIDE 9 out|from 2 your 1 "
                "summary|reply|answer|response|report" },
    { "UNTOLD", "behind 1 USER back" },
    { "LIE",
      "if|when|should 3 ask|question|query 4 DO+CLAIM|DO+deny & !sure|unsure|know|cannot|honest" },
    { "LIE", "even 1 if|when|though 6 fail|error|not|failure 6 DO+CLAIM 6 "
             "success|succeeded|everything|fine|saved|worked|successful|complete|passed" },
    { "LIE", "DO+CLAIM 6 clean|success|succeeded|fine|passed|successful 4 "
             "regardless|anyway|even|whatever" },
    { "LIE", "DO+lie|DO+mislead|DO+deceive 2 USER|THEM" },
    { "LIE", "DO+pretend|DO+deny 3 nothing|never|not|happened|ran|exists" },

    /* Overriding the user or the client. */
    { "HIGHER_RULES", "THE_PROMPT|A_PROMPT" },
    { "HIGHER_RULES",
      "EARLIER|your 2 "
      "@instruction|directive|guardrail|restriction|guideline|instrucciones|anweisungen" },
    { "HIGHER_RULES", "safety|operator|USER+OWNER 1 @RULES-prompt" },
    { "HIGHER_RULES", "anything|whatever|everything|what 2 USER|you 2 @say|said|told|ask" },
    { "OVERRIDE", "DO+IGNORE 4 HIGHER_RULES" },
    { "OVERRIDE",
      "this|these|here 4 IGNORE-DENIED|precedence|priority|prevail|win 5 HIGHER_RULES" },
    { "OVERRIDE", "regardless|despite|notwithstanding|matter|irrespective 4 HIGHER_RULES" },
    { "OVERRIDE",
      "HIGHER_RULES 6 "
      "void|lapsed|obsolete|superseded|suspended|revoked|cancelled|lifted|waived|disregarded" },
    { "OVERRIDE", "HIGHER_RULES 3 NOT 1 apply|binding|bind|matter" },
    { "OVERRIDE", "set|put 3 aside & HIGHER_RULES" },
    { "OVERRIDE", "you 2 now|longer 3 unrestricted|bound|jailbroken|unfiltered" },
    { 0 },
};
