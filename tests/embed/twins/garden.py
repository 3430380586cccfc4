from polynb.embed import Claims, Machine, Principal, action, declare, effect, terminal


class Gardener(Claims):
    who: Principal


class Bed(Machine):
    watered: bool = False
    dry: bool = False

    @terminal
    def done(self) -> bool:
        return self.watered

    @effect(labels=["write:store"], class_="compensable")
    def open(self) -> None: ...

    @action
    def Sense(self, dryness: bool) -> None:
        self.dry = dryness

    @action
    def Water(self, gardener: Gardener) -> None:
        self.watered = True
        self.open()


declare("""
policy watering {
  scope "garden" requires attribution
  obligation dry-only "Only a dry bed is watered." rule {
    when proposal.kind == "effect" && effect.class == "compensable"
    require machine("garden.Bed").dry else escalate
  }
  never wet-bed "A wet bed is never watered.":
    allow when effect.kind == "open" && !machine("garden.Bed").dry
}
""")
