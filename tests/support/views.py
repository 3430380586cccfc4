"""Programs for the views, and a reader of their saved form."""

import json

from polynb.views.explorer.saved import MIME

# As written between poly's quotes.
HOSTILE = r"<script>window.hit=1</script><img src=x onerror=hit=1><a href='//x.test'>\"]; x -> y \\N\\l $x$ &lt;"
HOSTILE_TEXT = HOSTILE.replace(r"\"", '"').replace("\\\\", "\\")
HOSTILE_PROGRAM = f"""module hostile machine M {{
  state {{ s : string check {{ "a", "{HOSTILE}" }} = "a" }}
  action Set(to: string check {{ "{HOSTILE}" }})
  on Set {{
    require s == "a" else reject "{HOSTILE}"
    s' = to
  }}
}}"""

SHOP = """module shop
enum Stage { Open, Paying, Closed }
machine Basket {
  state { stage : Stage = Open  apples : 0..9 = 0  pears : 0..9 = 0 }
  terminal stage is Closed
  action Apple() action Pear() action Pay() action Close()
  on Apple { require stage is Open && apples < 9 else reject "no-apple"  apples' = apples + 1 }
  on Pear { require stage is Open && pears < 9 else reject "no-pear"  pears' = pears + 1 }
  on Pay { require stage is Open else reject "not-open"  stage' = Paying }
  on Close { require stage is Paying else reject "not-paying"  stage' = Closed  apples' = 0 }
}"""


def saved_view(forms):
    return json.loads(forms[MIME]["view"])
