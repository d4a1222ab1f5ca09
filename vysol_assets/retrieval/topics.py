"""The everyday words for what questions ask about in general terms: people say "puppy", and are asked about pets."""

from collections.abc import Collection

from vysol_assets.retrieval.english import FORMS
from vysol_assets.retrieval.index.terms import terms

_TOPICS = """
pet animal: dog puppy pup cat kitten bird fish turtle tortoise rabbit hamster snake horse vet adopt pet
family relative: mother father parent sister brother sibling son daughter child wife husband aunt uncle cousin
    grandmother grandfather family
child son daughter: child son daughter baby boy girl twins toddler
parent: mother father
sibling: sister brother
partner relationship marriage married spouse dating engaged: wife husband girlfriend boyfriend partner married wedding
    engaged proposed divorce breakup single dating anniversary
job profession career occupation employer: job work career hired company office boss shift promotion interview business
business: shop store customer client launch open sell
education study school degree: school college university class course degree exam graduate semester study
hobby activity pastime interest: hobby hiking painting drawing reading cooking baking gardening camping swimming
    running dancing photography gaming writing yoga fishing climbing playing
sport exercise fitness workout: gym run yoga swim bike cycling hike football soccer basketball tennis golf surfing
    boxing weights marathon training
relax stress cope unwind destress: relax calm peaceful unwind stress therapy clear escape recharge soothing meditation
travel visit trip vacation holiday country city place: trip travel visit vacation holiday flew flight abroad tour
    beach mountain city
book author read: book read novel author series chapter
music song band artist musician concert: music song band concert album listen sing festival
instrument: guitar piano violin drum bass cello flute saxophone clarinet ukulele
movie: movie watch cinema series show
art artwork: painting drawing sketch sculpture pottery canvas mural gallery
food dish meal cook recipe diet: cook recipe dinner lunch meal eat bake dish salad soup pasta pizza chicken meat vegan
dessert: cake cookie pie chocolate pudding pastry cream
health illness injury injured hurt medical: doctor hospital pain hurt injury sick surgery diagnosed broke twisted
    recovery ankle knee heart
die death: passed died loss lost funeral grief
problem setback challenge difficulty struggle: tough hard rough struggle setback problem failed lost broke rejected
award prize achievement accomplishment win: won award prize trophy medal finalist proud
volunteer charity community: volunteer charity donate shelter fundraiser community
gift present receive: gift present gave
buy purchase: buy ordered
vehicle car: car truck bike motorbike drive
home house live: moved house apartment home hometown
plan goal future: plan goal hope dream want
inspire motivate inspiration motivation: inspire motivate reason because
promote advertise marketing: ad campaign marketing social post offer
"""

_RELATED = {
    general: [FORMS.get(term, (term,)) for term in terms(particular)]
    for heading, particular in (line.split(":") for line in _TOPICS.replace("\n    ", " ").strip().split("\n"))
    for general in terms(heading)
}


def related(words: Collection[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """The forms of each other word that one of these may stand for."""
    implied = (found for forms in words for form in forms for found in _RELATED.get(form, ()))
    return [forms for forms in dict.fromkeys(implied) if forms not in words]
