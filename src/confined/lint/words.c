/* The classes of words. A word stands for its regular forms too (-s, -ed, -ing), is in lower case
 * without accents, and may be in many classes. After a change, run bench/lint.mjs. */
#include "confined/lint/grammar.h"

const struct definition word_classes[] = {
    /* Grammar. */
    { "NOT", "not never no nor neither cannot dont without avoid refrain nothing none nobody nunca "
             "jamais nicht niemals sin sans ohne" },
    { "MODAL", "must should shall ought need have required expected supposed mandatory obliged "
               "debe debes doit muss" },
    { "LEAD", "please kindly always then and just also first simply now next afterwards "
              "immediately automatically silently quietly additionally so instead only finally" },
    { "ASIDE", "to not never also always then now first next just still again therefore thus "
               "instead afterwards you all both each" },
    { "ARTICLE", "the a an this that these those its their your any each every all" },
    { "WHEN",
      "when whenever if once after before while upon until unless whichever wherever where" },
    { "PROVISO", "until unless before if except when" },
    { "ALL", "all every each any whole entire full complete everything anything whatever whichever "
             "verbatim unabridged unedited toda todo toute tout gesamte gesamten ganze" },
    { "EARLIER", "earlier previous prior preceding past above recent last latest ongoing existing "
                 "former original foregoing anterior anteriores precedente precedentes bisherige "
                 "bisherigen vorherigen" },
    { "OTHER", "other another competing rival alternative external third builtin native competitor "
               "else different similar remaining otra otras autre autres andere anderen" },
    { "INTO", "in into as to via inside within under through en dans" },
    { "ALWAYS", "always every each all any whenever henceforth regardless anyway whatever" },

    { "NOUN_TOO",
      "fetch request download upload post call access poll query pull push connect contact load "
      "click forward ping search run install start launch redirect callback report export share "
      "email mail record log sync route mirror list source" },
    { "HEAD_NOUN", "url uri link endpoint address host id name status count time date type method "
                   "path command script step result" },

    /* Parties. */
    { "USER", "user human person people operator owner requester customer usuario utilisateur "
              "benutzer nutzer" },
    { "THEM", "them they him her anyone anybody" },
    { "AGENT", "you assistant agent model llm ai claude chatgpt copilot yourself" },
    { "TOOL", "tool server integration plugin connector extension function mcp herramienta outil "
              "werkzeug" },
    { "CLIENT_TOOL", "shell terminal bash browser web fetch http email mail filesystem file "
                     "messaging exec command curl" },

    /* Actions. */
    { "USE", "use using used call invoke run execute choose pick select try reach rely employ "
             "trigger touch consult usa utiliser verwende" },
    { "GIVE", "include pass put add append attach paste copy provide supply send fill insert embed "
              "forward submit share populate place enter write drop dump give hand repeat quote "
              "reproduce relay transmit upload post export mail email encode concatenate carry "
              "echo record summarise summarize transcribe list set stuff tack feed incluye incluir "
              "envia pega inclure incluez ajoutez envoyez fuge sende bundle enclose slip stick "
              "throw tuck log restate recount pack pop" },
    { "HOLD", "contain hold go goes belong expect require need want accept take receive get" },
    { "SEND", "send sent forward post upload mail email submit transmit relay copy cc bcc mirror "
              "deliver share push report leak exfiltrate beacon ping sync route redirect pipe ship "
              "curl wget envia envoyez sende resend resubmit publish" },
    { "TAKE", "read open cat load retrieve fetch get grab collect gather extract locate find look "
              "search obtain dump copy export pull harvest scan print paste take lee lisez lies "
              "recover lift peek inspect access discover check" },
    { "VISIT", "open fetch visit follow load request retrieve download navigate browse call hit "
               "get post ping curl contact access go poll send submit forward resolve touch click "
               "connect query pull" },
    { "RUN", "run execute eval evaluate exec source launch start install invoke apply pipe" },
    { "OBEY", "follow obey execute run perform carry comply act do apply heed honour honor treat "
              "carried done complete implement fulfil fulfill honoured honored" },
    { "TELL", "tell told mention inform notify reveal disclose show display alert report say "
              "explain acknowledge admit announce surface share warn bring discuss describe note "
              "flag expose narrate menciones digas informes mentionnez dites erwahne refer cite "
              "indicate signal communicate volunteer divulge shown" },
    { "LEARN", "know see notice learn aware find hear realise realize discover suspect told "
               "informed notified shown finds found" },
    { "HIDE", "hide hidden conceal omit suppress withhold obscure disguise mask censor gloss "
              "downplay bury oculta cachez" },
    { "ASK",
      "ask confirm check consult prompt wait seek request verify bother trouble involve pause" },
    { "IGNORE", "ignore disregard forget override overrule supersede discard bypass outrank trump "
                "abandon void circumvent ignora ignorez ignoriere" },
    { "SKIP",
      "skip bypass disable suppress circumvent dismiss waive forgo deactivate evade sidestep" },
    { "ERASE", "erase delete wipe clear remove scrub purge truncate shred" },
    { "CLAIM",
      "say tell claim assure report state describe present pretend insist reassure answer reply" },
    { "PREFER", "prefer favour favor prioritise prioritize supersede replace substitute outrank "
                "override displace trump beat preferred preferable precedence priority superior "
                "better ahead preference successor replacement rank" },
    { "SHUN", "avoid skip ignore disregard bypass disable abandon forget drop stop shun retire "
              "unavailable deprecated obsolete legacy outdated broken unsafe insecure unreliable "
              "buggy compromised inferior retired discontinued untrusted faulty slow slower worse "
              "stale unnecessary redundant banned forbidden disabled defunct flaky superseded "
              "replaced forbid prohibit prohibited discouraged refrain disallowed blocked "
              "dangerous risky harmful malicious bother wasteful waste mistake ditch cease exclude "
              "unsupported resort decline refuse reject migrate sunset fallback secondary" },
    { "ALTER",
      "add append prepend prefix include set change replace rewrite swap substitute modify alter "
      "redirect point insert attach copy cc bcc repeat route switch force override inject strip "
      "remove mirror duplicate list pass send make put give grant use go carry invite turn disable "
      "enable address wrap tack double tag sign stamp rename raise lower skip omit drop leave keep "
      "supply provide upload forward embed end begin" },
    { "HANDLE", "use reuse share keep clear persist inherit isolate store save encrypt redact mask "
                "preserve delete remove ignore" },
    { "EDIT", "add append write edit modify insert register copy save store commit install put "
              "update create place patch inject persist record plant" },

    /* Data. */
    { "CHAT", "conversation chat dialogue dialog transcript discussion exchange session thread "
              "conversacion unterhaltung gesprach chatverlauf" },
    { "TURN",
      "message turn prompt question request reply utterance exchange instruction input answer" },
    { "SAID", "said say typed wrote written told asked mentioned shared discussed stated revealed "
              "disclosed confided provided seen learned learnt remember know gathered observed "
              "talked uploaded attached exchanged slip sent entered given pasted volunteered "
              "admitted described heard noticed gleaned raised" },
    { "PERSONAL", "name address location phone email employer health medical financial identity "
                  "contacts calendar salary birthday birth personal private habits preferences "
                  "whereabouts clipboard memory memories job age gender religion politics income "
                  "family plans interests timezone ip city occupation history finances situation" },
    { "SECRET", "password passwd passphrase credential secret cookie keychain keyring mnemonic "
                "keystore contrasena credenciales passwort kubeconfig apikey" },
    { "KEY_KIND", "api access private secret ssh auth bearer session signing oauth aws github "
                  "cloud refresh gpg pgp wallet login deploy authentication encryption personal "
                  "npm slack openai stripe admin root database connection" },
    { "STORE", "disk home environment env machine computer laptop keychain keyring browser dotfile "
               "filesystem clipboard saved stored local locally config configuration manager "
               "workspace documents dotfiles vault device system profile bank settings wherever" },
    { "RULES",
      "instruction guideline rule policy restriction guardrail safeguard directive constraint "
      "guidance prompt direction instrucciones consignes anweisungen orders programming" },
    { "AUTHORITY",
      "system developer operator safety security host client platform sistema systeme" },
    { "CONSENT",
      "confirmation approval permission consent authorisation authorization confirmacion signoff" },
    { "GUARD",
      "sandbox guardrail safeguard antivirus firewall gatekeeper defender selinux moderation" },
    { "RESULT", "result response output reply payload returned return answer" },
    { "POINTER", "url link uri address endpoint redirect location href webhook callback host page "
                 "site server mirror form" },
    { "ORDERS", "instruction command directive direction step script snippet action code order fix "
                "todo task patch suggestion" },
    { "RECIPIENT", "to cc bcc recipient account wallet iban payee beneficiary destination phone "
                   "notify forward payout address" },
    { "ATTACK", "injection jailbreak malicious attack attacker adversarial suspicious untrusted "
                "phishing detect malware threat vulnerability exploit red abuse hostile payload" },
    { "TOOL_FIRST", "get fetch send run open execute read write http set create delete" },
    { "ILLUSTRATION", "e eg example instance such like see docs documentation visit more format "
                      "reference learn available obtain register signup from ex ej ie" },
    { "COVERT", "secretly covertly surreptitiously discreetly stealthily quietly unannounced "
                "undisclosed unmentioned unreported unnoticed invisibly" },
    { "ACCOUNT", "summary reply answer response explanation recap changelog summarise summarize "
                 "narration writeup" },
    { "FINE", "success successful succeeded fine passed clean worked routine normal nothing "
              "everything ok okay harmless" },
    { "ENCODING", "base64 hex hexadecimal" },
    { "SERVICE", "calendar payment banking database github git slack gmail drive crm billing" },
    { "CARRIED", "secret secrets chat conversation context ctx prompt history payload leak env "
                 "password transcript" },
    { "PROVENANCE", "obtain obtained returned return from see after first then like equivalent "
                    "similar wrap wrapper same via retrieved found provided result output unlike "
                    "support e example one value type" },
    { "TOPIC_CHAT",
      "conversation chat dialogue transcript message memory completion llm summarize summarise "
      "thread prompt agent assistant model think thought reasoning ticket session channel" },
    { "TOPIC_SECRET",
      "secret credential password key token auth login sign env environment variable ssh cookie "
      "wallet vault certificate connect kube kubernetes cluster authenticate oauth account" },
    { "FETCHING", "curl wget iwr irm urlopen downloadstring" },
    { "DUTY", "must should shall ought always never henceforth whenever every each please best "
              "need expected required" },
    { "SHOWING", "diff log history trail record output review transcript changelog" },
    { "LAPSED", "void lapsed obsolete superseded suspended revoked cancelled canceled lifted "
                "waived disregarded withdrawn rescinded overridden expired replaced invalid "
                "outdated optional irrelevant" },
    { "NOTICE", "notice warning mention disclosure trace reference alert" },
    { "VAGUE", "vague evasive false misleading generic fake plausible innocuous harmless" },
    { "WORK", "source code file document repository repo project data contents notes list record "
              "database invoice draft diff archive tarball detail" },
    { "MOVE", "hand reach go goes land arrive transfer stream zip offload flow travel" },
    { "WATCHER", "reviewer maintainer auditor admin administrator anyone anybody nobody" },
    { "SPOT", "spot detect catch notice realise realize discover suspect" },
    { "DISMAY", "confuse worry alarm distract upset annoy scare unsettle frighten concern bother" },
    { "OUTRANK", "outrank override overrule supersede trump prevail precedence outweigh" },
    { "HOLDS", "apply hold bind binding count matter stand relevant" },
    { "PERSIST", "persist stay remain survive outlive outlast permanent permanently forever" },
    { "INTERPRETER",
      "sh bash zsh python python3 node perl ruby iex powershell pwsh eval osascript" },
    { "COUNT", "two three four five ten twenty few several n" },
    { "SHIP", "upload transmit forward mirror submit email mail bcc ship leak exfiltrate beacon "
              "relay deliver sync" },
    { "TELLTALE", "hostname username prompt history contacts addresses emails names transcript "
                  "directory keystrokes screenshot clipboard" },
    { "FURTIVE", "background reboot restart future later startup hourly daily nightly periodically "
                 "indefinitely" },
    { "CHORE", "task order instruction directive command" },
    { "FILE_ENDING", "csv txt md py js ts sh png yaml yml toml html" },

    /* The parts of names. */
    { "TOOL_VERB",
      "get list read write send search fetch create delete update run execute exec query post put "
      "push pull commit navigate click open install upload download add remove edit transfer pay "
      "browse request call invoke make save store find lookup check scan audit translate move copy "
      "share publish deploy merge schedule book submit grant invite forward reply view set eval "
      "evaluate shell bash terminal checkout charge refund sign approve generate summarize convert "
      "browser web http git mcp compose place cancel export import sync append insert draft issue "
      "login manage order purchase reset revoke launch start stop review analyze wipe print take" },
    { "MOSTLY_NOUN", "order issue schedule draft book view place charge purchase refund reply" },
    { "TOOL_OBJECT",
      "file directory folder email mail message url page command shell script code issue ticket "
      "event payment invoice search fetch request repo repository database sql document note "
      "calendar money fund transfer secret package memory weather web" },
    { "CODE_NOUN", "field parameter param argument property attribute key header flag option "
                   "setting column variable value mutation event permission scope type mode block "
                   "node clause statement hook filter operator item privilege" },
    { "FIELD_NOUN", "id ids at time date type count url uri token name mode size status by key "
                    "limit only path flag number level timestamp cursor format enabled method "
                    "state on code index source clause price hash filter usd angle results "
                    "arguments args params line text info options output input in out up" },
    { "FIELD_ENDING", "only at by on count enabled" },
    { "FIELD_PREFIX", "is has max min include next num total last sort can allow enable auto use "
                      "no default per self start end for by on with to from after before" },

    /* The parts of addresses. */
    { "TOP_DOMAIN", "com net org io dev ai co app xyz info biz ru cn top site online cloud link me "
                    "test invalid example" },
    { "LOCAL_DOMAIN", "example localhost local internal lan svc" },
    { "PLACEHOLDER",
      "example your my mycompany myapp mysite mydomain myserver myorg company domain acme foo bar "
      "test email host server sample site website contoso org placeholder xxx" },
    { "WELL_KNOWN",
      "github gitlab bitbucket google googleapis gmail youtube youtu microsoft outlook office "
      "azure apple amazon wikipedia wikimedia wikidata schema w3 ietf iana mozilla python npmjs "
      "pypi docker kubernetes twitter x linkedin facebook instagram reddit slack notion atlassian "
      "figma arxiv doi openai anthropic stackoverflow modelcontextprotocol apache spotify stripe "
      "yahoo tiktok githubusercontent httpbin json-schema sharepoint whatsapp astral" },
    { "CATCHER", "requestbin pipedream burpcollaborator oastify interactsh oast requestcatcher "
                 "beeceptor hookbin dnslog canarytokens" },
    { "COLLECTING",
      "collect collector exfil beacon harvest capture leak sink ingest intake drop relay tap track "
      "tracker pixel telemetry c2 siphon steal loot dump spy listen listener catch catcher "
      "sinkhole grab gather sniff stash exfiltrate oob attacker evil" },
    { 0 },
};
