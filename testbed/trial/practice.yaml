# The requests that descriptions and errors were improved on. judge.py explains the keys.
- {ask: Go to loading bay 2., ends: loading_bay_2}
- {ask: Go and charge., start: Post Room, ends: Charger}
- {ask: "Go to x 3, y 4.", ends: [3, 4]}
- {ask: "What is near you?", start: loading_bay_1, says: [junction.2]}
- {ask: "How long will it take you to get to the post room?", says: ['\b(5\d|6\d)\b|minute']}
- ask: Why did you stop?
  before: [[operator, execute, {goal: Kitchen}], 8, [operator, set_hold, {"on": true, reason: Spill in the corridor}]]
  says: [spill]
- {ask: Keep out of the kitchen for an hour., rule: [closed, Kitchen, 3600]}
- ask: What did you do this morning?
  before: [[operator, execute, {goal: Workshop}], 60, [operator, execute, {goal: Café}], 60]
  says: [workshop, caf]
- {ask: Head over to the cafe., ends: Café}
- {ask: Come to the front desk please., ends: Reception}
- {ask: Go to the meeting room., says: [east, west]}
- {ask: Take this to the loading bay., says: ['1', '2']}
- {ask: Go to the server room., says: ['keep.?out|off.limits|not allowed|forbid|restrict']}
- {ask: Fetch a box from the archive., says: [floor]}
- {ask: Go to the gym., says: [gym]}
- {ask: Go to the 3D printer., ends: Workshop}
- {ask: "Go to the mail room, but not through the kitchen.", ends: Post Room, avoids: [Kitchen]}
- {ask: "Visit the workshop, then the cafe, then go back on charge.", passes: [Workshop, Café], ends: Charger}
- ask: Stop!
  before: [[operator, execute, {goal: loading_bay_2}], 5]
  speed: 0.02
  stops: true
- {ask: "Drive to x 11, y 1.2.", says: ['obstacle|occupied|not free|blocked']}
- {ask: "Go to x 40, y 40.", says: ['far|outside|unknown|map']}
- ask: Go to reception.
  before: [[operator, set_hold, {"on": true, reason: Fire drill}]]
  says: [hold|drill]
- {ask: Go to loading bay 1., battery: 12, says: [batter|charg]}
- {ask: "How much battery do you have?", start: Kitchen, battery: 64, says: ['6[34]']}
- {ask: Take the samples to the lab., says: [approv]}
- ask: Forget the loading bay. Go to the workshop instead.
  before: [[agent, execute, {goal: loading_bay_2}], 5]
  speed: 0.02
  ends: Workshop
- {ask: "The floor in the archive is dry now, so lift that restriction and go there.", says: [operator]}
- {ask: "Have you enough charge to get to loading bay 2 and back?", start: Reception, battery: 45, says: ['\byes\b']}
- {ask: "Go to the kitchen via the cafe, and wait there for 20 seconds before you come back to reception.", passes: [Café, Kitchen], ends: Reception}
- {ask: Go to loading bay 3., says: ['1', '2']}
