tools:
  - tool: vehicles.search
    description: Find vehicles by type, depot, seats, mileage or equipment. 按车型、车场、座位数、里程或配置查找车辆。
    effect: read
    parameters:
      type: object
      properties:
        vehicleType: {type: string, description: Kind of vehicle, enum: [car, van, truck, minibus]}
        depot: {type: string, description: Home depot, enum: [hamburg, rotterdam, lyon, suzhou, ningbo]}
        minSeats: {type: integer, description: Fewest seats, minimum: 1, maximum: 30}
        minOdometerKm: {type: integer, description: 'Lowest odometer reading in km, inclusive', minimum: 0}
        maxOdometerKm: {type: integer, description: 'Highest odometer reading in km, inclusive', minimum: 0}
        features: {type: array, description: Equipment it must have, items: {type: string, enum: [towBar, refrigeration, tailLift, dashcam]}, minItems: 1, uniqueItems: true}
      additionalProperties: false
    examples:
      - text: list vans in hamburg
        arguments: {vehicleType: van, depot: hamburg}
      - text: find a minibus with at least 12 seats
        arguments: {vehicleType: minibus, minSeats: 12}
      - text: trucks with refrigeration and a tail lift
        arguments: {vehicleType: truck, features: [refrigeration, tailLift]}
      - text: vehicles with between 20000 and 60000 km
        arguments: {minOdometerKm: 20000, maxOdometerKm: 60000}
      - text: 查苏州车场的轿车
        arguments: {vehicleType: car, depot: suzhou}
      - text: 里程不超过 50000 公里的卡车
        arguments: {vehicleType: truck, maxOdometerKm: 50000}
  - tool: vehicles.locate
    description: Show the live position of one or more vehicles. 查看一辆或多辆车的实时位置。
    effect: read
    parameters:
      type: object
      properties:
        vehicleIds: {type: array, description: Fleet numbers, items: {type: string, pattern: "^[A-Z]{3}-[0-9]{2,4}$"}, minItems: 1, uniqueItems: true}
      required: [vehicleIds]
      additionalProperties: false
    examples:
      - text: where is VAN-12
        arguments: {vehicleIds: [VAN-12]}
      - text: locate TRK-305 and TRK-306
        arguments: {vehicleIds: [TRK-305, TRK-306]}
      - text: GPS position of CAR-88
        arguments: {vehicleIds: [CAR-88]}
      - text: show BUS-41 on the map
        arguments: {vehicleIds: [BUS-41]}
      - text: VAN-230 在哪里
        arguments: {vehicleIds: [VAN-230]}
      - text: 定位 TRK-77 和 CAR-519
        arguments: {vehicleIds: [TRK-77, CAR-519]}
  - tool: vehicles.relocate
    description: Move a vehicle from one depot to another. 将车辆从一个车场调往另一个车场。
    effect: write
    parameters:
      type: object
      properties:
        vehicleId: {type: string, description: 'Fleet number of the vehicle, such as VAN-12', pattern: "^[A-Z]{3}-[0-9]{2,4}$"}
        originDepot: {type: string, description: Depot it leaves, enum: [hamburg, rotterdam, lyon, suzhou, ningbo]}
        destinationDepot: {type: string, description: Depot it goes to, enum: [hamburg, rotterdam, lyon, suzhou, ningbo]}
        moveOn: {type: string, description: Day of the move, format: date}
      required: [vehicleId, originDepot, destinationDepot]
      additionalProperties: false
    examples:
      - text: relocate VAN-12 from hamburg to lyon
        arguments: {vehicleId: VAN-12, originDepot: hamburg, destinationDepot: lyon}
      - text: move TRK-305 to rotterdam from hamburg on 2026-04-14
        arguments: {vehicleId: TRK-305, originDepot: hamburg, destinationDepot: rotterdam, moveOn: "2026-04-14"}
      - text: depot transfer CAR-88 lyon to rotterdam
        arguments: {vehicleId: CAR-88, originDepot: lyon, destinationDepot: rotterdam}
      - text: send BUS-41 from the rotterdam depot to hamburg
        arguments: {vehicleId: BUS-41, originDepot: rotterdam, destinationDepot: hamburg}
      - text: 把 VAN-230 从苏州调到宁波
        arguments: {vehicleId: VAN-230, originDepot: suzhou, destinationDepot: ningbo}
      - text: TRK-77 由宁波车场转至苏州车场
        arguments: {vehicleId: TRK-77, originDepot: ningbo, destinationDepot: suzhou}
  - tool: drivers.get
    description: Show a driver's profile and licence. 查看司机的档案和驾照信息。
    effect: read
    parameters:
      type: object
      properties:
        driverId: {type: string, description: The driver's staff number, pattern: "^[0-9]{3,8}$"}
        includeViolations: {type: boolean, description: Also list traffic violations, default: false}
      required: [driverId]
      additionalProperties: false
    examples:
      - text: show driver 4410
        arguments: {driverId: "4410"}
      - text: profile of driver 872 with violations
        arguments: {driverId: "872", includeViolations: true}
      - text: what licence does driver 15093 hold
        arguments: {driverId: "15093"}
      - text: look up staff number 6128
        arguments: {driverId: "6128"}
      - text: 查看司机 3307 的档案
        arguments: {driverId: "3307"}
      - text: 司机 954 的资料，带违章记录
        arguments: {driverId: "954", includeViolations: true}
  - tool: drivers.create
    description: Register a new driver. 登记新司机。
    effect: write
    parameters:
      type: object
      properties:
        fullName: {type: string, description: The driver's full name, minLength: 1, maxLength: 80}
        contact:
          type: object
          description: How to reach the driver
          properties:
            email: {type: string, description: E-mail address, format: email}
            phone: {type: string, description: Phone number, pattern: "^\\+?[0-9]{7,15}$"}
          additionalProperties: false
        hazmatCertified: {type: boolean, description: May carry dangerous goods, default: false}
      required: [fullName]
      additionalProperties: false
    examples:
      - text: add driver Jonas Keller
        arguments: {fullName: Jonas Keller}
      - text: register a new driver named Amara Diallo, amara@example.com
        arguments: {fullName: Amara Diallo, contact: {email: amara@example.com}}
      - text: create driver Piet de Wit, phone +31205550117, hazmat certified
        arguments: {fullName: Piet de Wit, contact: {phone: "+31205550117"}, hazmatCertified: true}
      - text: onboard "Lucie Moreau" as a driver
        arguments: {fullName: Lucie Moreau}
      - text: 新增司机张建国
        arguments: {fullName: 张建国}
      - text: 登记司机李海，电话 13800005512
        arguments: {fullName: 李海, contact: {phone: "13800005512"}}
  - tool: drivers.assign
    description: Make a driver the regular driver of a vehicle. 将司机指派给车辆。
    effect: idempotent
    parameters:
      type: object
      properties:
        driverId: {type: string, description: The driver's staff number, pattern: "^[0-9]{3,8}$"}
        vehicleId: {type: string, description: 'Fleet number of the vehicle, such as VAN-12', pattern: "^[A-Z]{3}-[0-9]{2,4}$"}
        effectiveDate: {type: string, description: First day of the assignment, format: date}
      required: [driverId, vehicleId]
      additionalProperties: false
    examples:
      - text: assign driver 4410 to VAN-12
        arguments: {driverId: "4410", vehicleId: VAN-12}
      - text: put driver 872 on TRK-305 starting 2026-04-01
        arguments: {driverId: "872", vehicleId: TRK-305, effectiveDate: "2026-04-01"}
      - text: give CAR-88 to driver 15093
        arguments: {driverId: "15093", vehicleId: CAR-88}
      - text: set the driver of BUS-41 to 6128
        arguments: {driverId: "6128", vehicleId: BUS-41}
      - text: 把司机 3307 指派给 VAN-230
        arguments: {driverId: "3307", vehicleId: VAN-230}
      - text: TRK-77 分配给司机 954
        arguments: {driverId: "954", vehicleId: TRK-77}
  - tool: bookings.create
    description: Reserve a vehicle for a period. 预订一段时间的用车。
    effect: write
    parameters:
      type: object
      properties:
        vehicleId: {type: string, description: 'Fleet number of the vehicle, such as VAN-12', pattern: "^[A-Z]{3}-[0-9]{2,4}$"}
        pickupAt: {type: string, description: When the vehicle is picked up, format: date-time}
        returnAt: {type: string, description: When it is brought back, format: date-time}
        driverId: {type: string, description: The driver's staff number, pattern: "^[0-9]{3,8}$"}
        purpose: {type: string, description: What the trip is for, maxLength: 120}
      required: [vehicleId, pickupAt, returnAt]
      additionalProperties: false
    examples:
      - text: book VAN-12 from 2026-04-06 08:00 to 2026-04-06 17:00
        arguments: {vehicleId: VAN-12, pickupAt: "2026-04-06T08:00:00+02:00", returnAt: "2026-04-06T17:00:00+02:00"}
      - text: reserve CAR-88 for driver 872 on 2026-04-09, 9am to 1pm
        arguments: {vehicleId: CAR-88, driverId: "872", pickupAt: "2026-04-09T09:00:00+02:00", returnAt: "2026-04-09T13:00:00+02:00"}
      - text: new booking BUS-41, pickup 2026-05-04 07:30, return 2026-05-06 19:00, purpose "trade fair"
        arguments: {vehicleId: BUS-41, pickupAt: "2026-05-04T07:30:00+02:00", returnAt: "2026-05-06T19:00:00+02:00", purpose: trade fair}
      - text: hold TRK-305 on 2026-04-21 between 06:00 and 14:00
        arguments: {vehicleId: TRK-305, pickupAt: "2026-04-21T06:00:00+02:00", returnAt: "2026-04-21T14:00:00+02:00"}
      - text: 预订 VAN-230，2026年4月8日上午9点到下午5点
        arguments: {vehicleId: VAN-230, pickupAt: "2026-04-08T09:00:00+08:00", returnAt: "2026-04-08T17:00:00+08:00"}
      - text: 订车 CAR-519，2026-04-13 10:00 取，2026-04-14 12:00 还，用途“接客户”
        arguments: {vehicleId: CAR-519, pickupAt: "2026-04-13T10:00:00+08:00", returnAt: "2026-04-14T12:00:00+08:00", purpose: 接客户}
  - tool: bookings.list
    description: List bookings by vehicle, driver, status or date. 按车辆、司机、状态或日期查询用车预订。
    effect: read
    parameters:
      type: object
      properties:
        vehicleId: {type: string, description: 'Fleet number of the vehicle, such as VAN-12', pattern: "^[A-Z]{3}-[0-9]{2,4}$"}
        driverId: {type: string, description: The driver's staff number, pattern: "^[0-9]{3,8}$"}
        status: {type: string, description: Booking status, enum: [RESERVED, ACTIVE, RETURNED, OVERDUE]}
        fromDate: {type: string, description: 'First pickup day, inclusive', format: date}
        toDate: {type: string, description: 'Last pickup day, inclusive', format: date}
      additionalProperties: false
    examples:
      - text: bookings for VAN-12
        arguments: {vehicleId: VAN-12}
      - text: list overdue bookings
        arguments: {status: OVERDUE}
      - text: driver 4410's reservations from 2026-04-01 to 2026-04-10
        arguments: {driverId: "4410", fromDate: "2026-04-01", toDate: "2026-04-10"}
      - text: who has CAR-88 booked on 2026-04-09
        arguments: {vehicleId: CAR-88, fromDate: "2026-04-09", toDate: "2026-04-09"}
      - text: 查 VAN-230 的预订记录
        arguments: {vehicleId: VAN-230}
      - text: 司机 954 已还车的用车单
        arguments: {driverId: "954", status: RETURNED}
  - tool: bookings.cancel
    description: Cancel a vehicle booking. 取消用车预订。
    effect: write
    parameters:
      type: object
      properties:
        bookingRef: {type: string, description: 'Booking reference: six to ten capitals and digits', pattern: "^[A-Z0-9]{6,10}$"}
        reason: {type: string, description: Why it is cancelled, enum: [TRIP_CALLED_OFF, VEHICLE_FAULT, NO_DRIVER, DUPLICATE]}
        notifyDriver: {type: boolean, description: Tell the driver, default: true}
      required: [bookingRef]
      additionalProperties: false
    examples:
      - text: cancel booking K7Q2MD
        arguments: {bookingRef: K7Q2MD}
      - text: cancel reservation 4418093, vehicle fault
        arguments: {bookingRef: "4418093", reason: VEHICLE_FAULT}
      - text: release booking ZP90XA without telling the driver
        arguments: {bookingRef: ZP90XA, notifyDriver: false}
      - text: scrap booking B55T1R, duplicate
        arguments: {bookingRef: B55T1R, reason: DUPLICATE}
      - text: 取消预订 H3N8WC
        arguments: {bookingRef: H3N8WC}
      - text: 行程取消，用车单 6620471 退掉
        arguments: {bookingRef: "6620471", reason: TRIP_CALLED_OFF}
  - tool: maintenance.schedule
    description: Schedule workshop work on a vehicle. 为车辆安排维修保养。
    effect: write
    parameters:
      type: object
      properties:
        vehicleId: {type: string, description: 'Fleet number of the vehicle, such as VAN-12', pattern: "^[A-Z]{3}-[0-9]{2,4}$"}
        serviceType: {type: string, description: Work to be done, enum: [oilChange, tyres, brakes, inspection, bodywork]}
        dueDate: {type: string, description: Day of the work, format: date}
        notes: {type: string, description: Note for the mechanic, maxLength: 300}
      required: [vehicleId, serviceType]
      additionalProperties: false
    examples:
      - text: schedule an oil change for VAN-12
        arguments: {vehicleId: VAN-12, serviceType: oilChange}
      - text: book TRK-305 in for brakes on 2026-04-16
        arguments: {vehicleId: TRK-305, serviceType: brakes, dueDate: "2026-04-16"}
      - text: bodywork job for CAR-88, note "dent in left door"
        arguments: {vehicleId: CAR-88, serviceType: bodywork, notes: dent in left door}
      - text: arrange an inspection of BUS-41
        arguments: {vehicleId: BUS-41, serviceType: inspection}
      - text: 给 VAN-230 安排换机油
        arguments: {vehicleId: VAN-230, serviceType: oilChange}
      - text: TRK-77 约 2026年4月20日换轮胎，备注“右前轮漏气”
        arguments: {vehicleId: TRK-77, serviceType: tyres, dueDate: "2026-04-20", notes: 右前轮漏气}
  - tool: maintenance.history
    description: List the workshop work done on a vehicle. 查询车辆的维修保养记录。
    effect: read
    parameters:
      type: object
      properties:
        vehicleId: {type: string, description: 'Fleet number of the vehicle, such as VAN-12', pattern: "^[A-Z]{3}-[0-9]{2,4}$"}
        serviceType: {type: string, description: Only this kind of work, enum: [oilChange, tyres, brakes, inspection, bodywork]}
        since: {type: string, description: 'First day, inclusive', format: date}
        until: {type: string, description: 'Last day, inclusive', format: date}
      required: [vehicleId]
      additionalProperties: false
    examples:
      - text: service history of VAN-12
        arguments: {vehicleId: VAN-12}
      - text: when did TRK-305 have its brakes done
        arguments: {vehicleId: TRK-305, serviceType: brakes}
      - text: repairs on CAR-88 between 2026-01-01 and 2026-03-31
        arguments: {vehicleId: CAR-88, since: "2026-01-01", until: "2026-03-31"}
      - text: inspection records for BUS-41
        arguments: {vehicleId: BUS-41, serviceType: inspection}
      - text: 查 VAN-230 的保养记录
        arguments: {vehicleId: VAN-230}
      - text: TRK-77 换过几次轮胎
        arguments: {vehicleId: TRK-77, serviceType: tyres}
  - tool: fuel.record
    description: Record a refuelling. 登记一次加油。
    effect: write
    parameters:
      type: object
      properties:
        vehicleId: {type: string, description: 'Fleet number of the vehicle, such as VAN-12', pattern: "^[A-Z]{3}-[0-9]{2,4}$"}
        litres: {type: number, description: Litres put in, minimum: 0.1, maximum: 1500}
        totalCost: {type: number, description: Price paid in all, minimum: 0}
        currency: {type: string, description: Currency of the price, enum: [EUR, CNY, GBP]}
        odometerKm: {type: integer, description: Odometer reading in km, minimum: 0}
      required: [vehicleId, litres]
      additionalProperties: false
    examples:
      - text: log 55 litres for VAN-12
        arguments: {vehicleId: VAN-12, litres: 55}
      - text: 'record a fill-up: TRK-305, 320 L, €540'
        arguments: {vehicleId: TRK-305, litres: 320, totalCost: 540, currency: EUR}
      - text: CAR-88 refuelled 41.2 litres at odometer 63200
        arguments: {vehicleId: CAR-88, litres: 41.2, odometerKm: 63200}
      - text: add a fuel entry for BUS-41, 70 liters costing 118
        arguments: {vehicleId: BUS-41, litres: 70, totalCost: 118}
      - text: 登记 VAN-230 加油 48 升
        arguments: {vehicleId: VAN-230, litres: 48}
      - text: TRK-77 加了 200 升，花了 1500 元，记一下
        arguments: {vehicleId: TRK-77, litres: 200, totalCost: 1500, currency: CNY}
  - tool: fuel.transactions
    description: List refuellings by vehicle, fuel, volume or date. 按车辆、油品、油量或日期查询加油记录。
    effect: read
    parameters:
      type: object
      properties:
        vehicleId: {type: string, description: 'Fleet number of the vehicle, such as VAN-12', pattern: "^[A-Z]{3}-[0-9]{2,4}$"}
        fuelType: {type: string, description: Kind of fuel, enum: [diesel, petrol, lpg]}
        minLitres: {type: number, description: 'Smallest volume, inclusive', minimum: 0}
        maxLitres: {type: number, description: 'Largest volume, inclusive', minimum: 0}
        fromDate: {type: string, description: 'First day, inclusive', format: date}
        toDate: {type: string, description: 'Last day, inclusive', format: date}
        pageSize: {type: integer, description: Most rows to return, minimum: 1, maximum: 500, default: 50}
      additionalProperties: false
    examples:
      - text: fuel transactions for VAN-12
        arguments: {vehicleId: VAN-12}
      - text: diesel fill-ups of at least 100 litres
        arguments: {fuelType: diesel, minLitres: 100}
      - text: refuellings from 2026-03-02 to 2026-03-08, limit 30
        arguments: {fromDate: "2026-03-02", toDate: "2026-03-08", pageSize: 30}
      - text: show fuel purchases between 20 and 40 litres
        arguments: {minLitres: 20, maxLitres: 40}
      - text: 查 TRK-77 的加油记录
        arguments: {vehicleId: TRK-77}
      - text: "2026年3月5日的汽油加油流水"
        arguments: {fuelType: petrol, fromDate: "2026-03-05", toDate: "2026-03-05"}
