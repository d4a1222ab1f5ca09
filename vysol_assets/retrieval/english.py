"""What a keyword search needs to know of English beyond stemming."""

from vysol_assets.retrieval.index.terms import terms

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being both but by can could d did do does
    doing done during each for from had has have having he her hers herself him himself his how i if in into is it its
    itself just ll m many may me might much my of on or our ours re s she should so some such t than that the their
    theirs them themselves then there these they this those to too us ve very was we were what when where whether which
    while who whom whose why will with would you your yours""".split()  # noqa: SIM905
)

FRAMING = frozenset(
    terms(
        """according kind type sort mention describe discuss say tell thing likely recently ago often long way use get
        take make go give happen"""
    )
)
"""Words that frame a question more often than they appear in its answer."""

_IRREGULAR = """become became, begin began begun, bite bitten, blow blew blown, break broke broken, bring brought,
    build built, burn burnt, buy bought, catch caught, choose chose chosen, come came, deal dealt, die dying, dig dug,
    draw drew drawn, dream dreamt, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed,
    feel felt, fight fought, find found, flee fled, fly flew flown, forget forgot forgotten, forgive forgave forgiven,
    freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, keep kept, know knew known, lead led, learn learnt, leave left, lend lent, lose lost,
    make made, mean meant, meet met, pay paid, ride rode ridden, run ran, say said, see saw seen, seek sought,
    sell sold, send sent, shake shook shaken, shoot shot, show shown, sing sang sung, sink sank sunk, sit sat,
    sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, strike struck, swim swam swum,
    take took taken, teach taught, tear tore torn, tell told, think thought, throw threw thrown,
    understand understood, wake woke woken, wear wore worn, win won, write wrote written,
    child children kid, foot feet, knife knives, life lives, man men, mouse mice, person people, tooth teeth,
    wife wives, woman women, mother mom mum, father dad, grandmother grandma, grandfather grandpa,
    favorite favourite fave fav, color colour, photo photograph picture pic, movie film"""

FORMS = {term: tuple(dict.fromkeys(forms)) for forms in map(terms, _IRREGULAR.split(",")) for term in forms}
"""For a stem, all the stems that count as the same word."""
