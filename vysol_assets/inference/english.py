"""The closed classes of English words on which name boundaries depend."""


def _words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


TITLES = _words(
    "Mr Mrs Ms Mx Dr Prof St Ste Mt Ft Mme Mlle Messrs Rev Fr Hon Capt Col Gen Lt Sgt Cpl Maj Adm Cmdr Gov Sen Rep "
    "Pres Supt Insp Det Sra Srta"
)

NEVER_NAMES = _words(
    "a after also an and as at because before but by did do for from he her here his how however i if in it its let "
    "my no not now oh on our she since so that the their then there these they this those to we what when where "
    "which while who why with yes yet you your "
    "o ah alas am are is was were be been has have had does can could shall should would must might me him them us "
    "of or nor about into over under between through without against until unless although though whether whose "
    "whom each every all any some both meanwhile dear poor hi hello hey thanks ok okay please thou thee thy thine "
    "ye tis twas user assistant chapter monday tuesday wednesday thursday friday saturday sunday january february "
    "september october november december"
)

# Words in capitals: those that are names though they spell a common word, and those that are only loud.
ACRONYMS = _words("US IT WHO")
SHOUTED = _words("MAY REQUIRED RECOMMENDED OPTIONAL NOTE TODO")

NUMBERED = _words(
    "Section Sections Appendix Figure Table Part Volume Letter Step Page Example March April May June July August"
)
PERSONAL = _words("Mr Mrs Ms Mx Dr Prof Mme Mlle Miss Sir Madame Aunt Uncle")
RANKS = _words(
    "Captain Professor Doctor King Queen Prince Princess Lord Lady General Colonel Major Sergeant Admiral President "
    "Senator Judge Inspector Father Brother Sister Saint Count Countess Duke Duchess Baron Emperor Lake Mount Cape Port"
)
POSTS = _words("Director Head Chief Chair Chairman Manager Founder Owner Editor Member Version")
ROLES = _words("System Tool Human Developer Function AI")
IMPERATIVES = _words(
    "Add Ask Bring Build Call Check Choose Come Compare Configure Contact Create Deploy Disable Download Email Enable "
    "Enter Find Follow Get Give Help Import Include Install Invite Join Keep Launch Leave Look Make Meet Message Move "
    "Pay Read Remember Remind Remove Replace Restart Run See Select Send Set Show Start Stop Take Tell Thank Try "
    "Update Upgrade Use Using Visit Watch Write"
)
SPEECH = _words("said says asked replied answered cried exclaimed whispered shouted remarked")

# Lower-case words that may stand inside a name, and those that title case leaves small.
PARTICLES = _words("de del della di da du des la le van von der den ter bin ibn al el")
LINKS = PARTICLES | _words("of the and for upon & 's ’s")
MINOR = LINKS | _words("a an in on to at by or with from vs")
